#include "tests/support/Folder.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace cuopt::test {

namespace fs = std::filesystem;

Folder::Folder() {
  std::string pattern = fs::temp_directory_path() / "cuopt-test-XXXXXX";
  if (!mkdtemp(pattern.data()))
    throw std::runtime_error("cannot create " + pattern);
  path_ = fs::canonical(pattern) / "work";
  fs::create_directory(path_);
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_.parent_path(), ignored);
}

std::string Folder::write(const std::string &name, const std::string &text) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << text;
  return path_ / name;
}

std::string Folder::read(const std::string &name) const {
  std::ostringstream text;
  text << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return text.str();
}

void Folder::copyIn(const std::string &source) const {
  fs::copy(fs::path(CUOPT_SOURCE_DIR) / source, path_, fs::copy_options::recursive);
}

Outcome Folder::shell(const std::string &command) const {
  const std::string script = "cd '" + path_.string() +
                             "' && export XDG_CACHE_HOME=\"$PWD/../cache\" PATH='" CUOPT_BINARY_DIR
                             "/bin:" CUOPT_TOOLKIT "/bin':\"$PATH\" && (" +
                             command + ") >../out 2>../err";
  const int status = std::system(script.c_str()); // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("../out") + read("../err")};
}

Outcome Folder::runOnCpu(const std::string &sources, const std::string &arguments) const {
  return shell(
      "nvcc -std=c++17 -gencode arch=compute_90,code=compute_90 --no-compress -cudart none " +
      sources +
      " -o ../program -L'" CUOPT_SUPPORT_DIR "' -lcuopt_cpu && LD_LIBRARY_PATH='" CUOPT_SUPPORT_DIR
      "' ../program " +
      arguments);
}

} // namespace cuopt::test
