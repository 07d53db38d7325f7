// What the parts of the agent share in their use of the driver.
#pragma once

#include "runtime/trace/Recorder.h"

#include <cuda.h>

#include <stdexcept>
#include <vector>

namespace cuopt::gpu {

struct Allocation {
  std::size_t size = 0;
  bool hostVisible = false;
};

using Allocations = std::map<trace::Address, Allocation>;

/// A launch that the program is about to make.
struct PendingLaunch {
  std::string symbol;
  CUfunction function = nullptr;
  trace::Shape shape;
  /// Where the value of each parameter is.
  std::vector<void *> arguments;
  /// For each parameter: its value if it is 8 bytes wide, else 0.
  std::vector<trace::Address> addresses;
  /// False for a cooperative launch, one with attributes, and one with packed arguments.
  bool isPlain = true;
};

inline std::string describe(CUresult error) {
  const char *text = "unknown error";
  cuGetErrorString(error, &text);
  return text;
}

/// Throws std::runtime_error if a driver call failed.
inline void require(CUresult result) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(describe(result));
}

inline std::vector<std::size_t> parameterSizesOf(CUfunction function) {
  std::vector<std::size_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while (cuFuncGetParamInfo(function, sizes.size(), &offset, &size) == CUDA_SUCCESS)
    sizes.push_back(size);
  return sizes;
}

} // namespace cuopt::gpu
