#pragma once

#include <cstddef>

namespace cuopt::cpu {

/// The limits of the GPU that the executor pretends to be.
struct Device {
  static constexpr int kThreadsPerBlock = 1024;
  static constexpr int kLargestBlock[] = {1024, 1024, 64};
  static constexpr int kLargestGrid[] = {0x7fffffff, 65535, 65535};
  static constexpr int kSharedPerBlock = 48 << 10;
  static constexpr std::size_t kMemory = std::size_t{16} << 30;
  /// Few, so that programs which fill the GPU with blocks stay quick.
  static constexpr int kMultiprocessors = 4;

  /// 90 for sm_90.
  int architecture;
  int threadsPerMultiprocessor;
  int blocksPerMultiprocessor;
  int sharedPerMultiprocessor;
  int reservedSharedPerBlock;

  constexpr int sharedPerBlockOptIn() const {
    return sharedPerMultiprocessor - reservedSharedPerBlock;
  }

  static constexpr Device withArchitecture(int architecture) {
    switch (architecture) {
    case 75:
      return {architecture, 1024, 16, 64 << 10, 0};
    case 80:
      return {architecture, 2048, 32, 164 << 10, 1024};
    case 86:
      return {architecture, 1536, 16, 100 << 10, 1024};
    case 87:
      return {architecture, 1536, 16, 164 << 10, 1024};
    case 89:
    case 120:
      return {architecture, 1536, 24, 100 << 10, 1024};
    default:
      return {architecture, 2048, 32, 228 << 10, 1024};
    }
  }
};

} // namespace cuopt::cpu
