#pragma once

#include <cstdio>
#include <cstdlib>

/// Ends the program, or on the device the kernel, unless the condition holds.
#define CHECK(condition) check(condition, #condition, __LINE__)

__host__ __device__ inline void check(bool holds, const char *condition, int line) {
  if (holds)
    return;
  printf("FAIL at line %d: %s\n", line, condition);
#ifdef __CUDA_ARCH__
  __trap();
#else
  std::exit(EXIT_FAILURE);
#endif
}

inline int finish() {
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(cudaGetLastError() == cudaSuccess);
  std::puts("PASS");
  return 0;
}
