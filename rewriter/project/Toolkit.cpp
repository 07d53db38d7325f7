#include "rewriter/project/Toolkit.h"

#include "rewriter/support/Errors.h"
#include "rewriter/support/Text.h"

#include <llvm/ADT/StringExtras.h>

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstdlib>

namespace cuopt {
namespace {

using llvm::StringRef;

fs::path findNvcc(const std::string &preferred) {
  if (preferred.find('/') != std::string::npos) {
    if (const auto found = findProgram(preferred))
      return *found;
    throw UserError(
        "the build uses " + preferred +
        ", which is not there; install that CUDA toolkit, or configure the build again");
  }
  if (const auto found = findProgram("nvcc"))
    return *found;
  const char *home = std::getenv("CUDA_HOME");
  home = home ? home : std::getenv("CUDA_PATH");
  const fs::path fallback = fs::path(home ? home : "/usr/local/cuda") / "bin/nvcc";
  if (const auto found = findProgram(fallback))
    return *found;
  throw UserError("nvcc is neither on PATH nor at " + fallback.string() +
                  "; install the CUDA toolkit, or set CUDA_HOME to it");
}

/// Reads nvcc's own account of its folders and its default architecture.
void readDryRun(StringRef output, Toolkit &toolkit) {
  for (StringRef line : llvm::split(output, '\n')) {
    if (line.contains("-D__CUDA_ARCH__=") && !line.split("-D__CUDA_ARCH__=")
                                                  .second.take_while(llvm::isDigit)
                                                  .getAsInteger(10, toolkit.defaultArch))
      toolkit.defaultArch /= 10;
    if (!line.consume_front("#$ INCLUDES=") && !line.consume_front("#$ SYSTEM_INCLUDES="))
      continue;
    for (StringRef word : splitWords(line))
      if (word.consume_front("-I") || !word.starts_with('-'))
        toolkit.includeFolders.push_back(realPath(word.str()));
  }
}

} // namespace

Toolkit findToolkit(const std::string &preferred) {
  Toolkit toolkit{findNvcc(preferred)};
  const Finished dryRun = run({{toolkit.nvcc, "-dryrun", "-ptx", "-x", "cu", "probe.cu"}});
  if (dryRun.status != 0)
    throw UserError(toolkit.nvcc.string() + " does not work: " + firstError(dryRun.output) +
                    "; it needs a host compiler such as g++ on PATH");
  readDryRun(dryRun.output, toolkit);
  const fs::path top = realPath(toolkit.nvcc).parent_path().parent_path();
  toolkit.root = top;
  for (const fs::path &folder : toolkit.includeFolders)
    if (!fs::exists(toolkit.root / "include/cuda.h") && fs::exists(folder / "cuda.h"))
      toolkit.root = folder.parent_path();
  if (!fs::exists(toolkit.root / "include/cuda.h"))
    throw UserError("the CUDA toolkit at " + top.string() + " has no cuda.h; install its headers");
  for (const fs::path &folder : {top / "lib64", toolkit.root / "lib", top / "extras/CUPTI/lib64"})
    if (fs::exists(folder))
      toolkit.libraryFolders.push_back(folder);
  const Finished codes = run({{toolkit.nvcc, "--list-gpu-code"}});
  for (StringRef line : llvm::split(codes.output, '\n'))
    if (int arch = 0; line.consume_front("sm_") && !line.trim().getAsInteger(10, arch))
      toolkit.architectures.push_back(arch);
  return toolkit;
}

// The driver is loaded by hand, because the program must also start where there is none.
std::optional<Gpu> findGpu() {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver)
    return std::nullopt;
  const auto init = reinterpret_cast<decltype(&cuInit)>(dlsym(driver, "cuInit"));
  const auto nameOf =
      reinterpret_cast<decltype(&cuDeviceGetName)>(dlsym(driver, "cuDeviceGetName"));
  const auto attribute =
      reinterpret_cast<decltype(&cuDeviceGetAttribute)>(dlsym(driver, "cuDeviceGetAttribute"));
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  if (!init || !nameOf || !attribute || init(0) != CUDA_SUCCESS ||
      nameOf(name.data(), name.size(), 0) != CUDA_SUCCESS ||
      attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0) != CUDA_SUCCESS ||
      attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0) != CUDA_SUCCESS)
    return std::nullopt;
  return Gpu{name.data(), major * 10 + minor};
}

fs::path supportFolder() {
  // Once, since the link goes stale when the program is replaced while it runs.
  static const fs::path folder =
      realPath("/proc/self/exe").parent_path().parent_path() / CUOPT_SUPPORT_FOLDER;
  if (!fs::exists(folder / "clang/include"))
    throw UserError(folder.string() + " is missing; keep bin/ and lib/ of the install together");
  return folder;
}

} // namespace cuopt
