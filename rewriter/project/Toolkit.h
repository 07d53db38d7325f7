#pragma once

#include "rewriter/support/Process.h"

namespace cuopt {

/// An installed CUDA toolkit, as its nvcc describes it.
struct Toolkit {
  fs::path nvcc;
  /// The folder that holds include/cuda.h.
  fs::path root;
  /// The headers that nvcc adds by itself.
  std::vector<fs::path> includeFolders;
  /// Where its shared libraries, CUPTI among them, may be.
  std::vector<fs::path> libraryFolders;
  int defaultArch = 0;
  std::vector<int> architectures;
};

/// `preferred` is the build's nvcc, or empty to look on PATH and in the usual places.
Toolkit findToolkit(const std::string &preferred);

struct Gpu {
  std::string name;
  int arch = 0;
};

/// The first GPU that CUDA can use.
std::optional<Gpu> findGpu();

/// The folder of the runtime libraries and Clang's headers, found from the program's own path.
fs::path supportFolder();

} // namespace cuopt
