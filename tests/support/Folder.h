#pragma once

#include <filesystem>
#include <string>

namespace cuopt::test {

struct Outcome {
  int status = -1;
  /// Standard output, then standard error.
  std::string output;
};

/// A temporary folder for one test.
class Folder {
public:
  Folder();
  ~Folder();
  Folder(const Folder &) = delete;
  Folder &operator=(const Folder &) = delete;

  const std::filesystem::path &path() const { return path_; }
  std::string write(const std::string &name, const std::string &text) const;
  std::string read(const std::string &name) const;
  /// Copies a file, or the contents of a folder, from the source tree.
  void copyIn(const std::string &source) const;
  /// Runs a shell command here, with the toolkit and cuopt-rewrite on PATH.
  Outcome shell(const std::string &command) const;
  /// Builds `sources` (shell words, with any flags) and runs them on the CPU executor.
  Outcome runOnCpu(const std::string &sources, const std::string &arguments = {}) const;

private:
  std::filesystem::path path_;
};

} // namespace cuopt::test
