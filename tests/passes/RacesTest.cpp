#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

constexpr const char *kSource = R"(
#include <cooperative_groups.h>
#define ROW int i = blockIdx.x * blockDim.x + threadIdx.x
__device__ int lane() { return threadIdx.y; }
__global__ void ignoresY(float *y, int n) {
  ROW;
  for (int k = 0; k < n; ++k)
    y[i] += k;
}
__global__ void spelledOut(float *y) { ROW; y[i] = 2 * y[i]; }
__global__ void ignoresBlock(float *y) { y[threadIdx.x]++; }
__global__ void redundant(float *y) { ROW; y[i] = i; }
__global__ void repeatable(int *y) { ROW; y[i] |= 4; y[i] = max(y[i], 7); }
__global__ void guarded(float *y) { ROW; if (threadIdx.y == 0) y[i] += 1; }
__global__ void guardedInHelper(float *y) { ROW; if (lane() == 0) y[i] += 1; }
__global__ void ranked(float *y) { y[cooperative_groups::this_grid().thread_rank()] += 1; }
__global__ void atomic(float *y) { ROW; atomicAdd(y + i, 1); }
__global__ void ticket(float *y, int *next) { y[atomicAdd(next, 1)] += 1; }
__global__ void local(float *y) { ROW; float own[2] = {}; own[i & 1] += 1; y[i] = own[0]; }
template <bool add> __global__ void switchedOff(float *y) { ROW; if (add) y[i] += 1; }
__global__ void flat(float *y) { ROW; y[i] += 1; }
int main() {
  float *y;
  cudaMalloc(&y, 4096);
  const dim3 block(32, 8);
  ignoresY<<<4, block>>>(y, 9);
  spelledOut<<<4, block>>>(y);
  ignoresBlock<<<4, 32>>>(y);
  redundant<<<4, block>>>(y);
  repeatable<<<4, block>>>((int *)y);
  guarded<<<4, block>>>(y);
  guardedInHelper<<<4, block>>>(y);
  ranked<<<4, block>>>(y);
  atomic<<<4, block>>>(y);
  ticket<<<4, block>>>(y, (int *)y);
  local<<<4, block>>>(y);
  switchedOff<false><<<4, block>>>(y);
  flat<<<4, 32>>>(y);
})";

TEST(Races, AreNamedOnlyWhereProved) {
  auto kernels = runPass("launch-bounds", kSource);
  EXPECT_THAT(kernels["ignoresY"],
              IsDeclined("main.cu:26) has 8 threads along y, but the kernel never reads "
                         "threadIdx.y, so all of them update 'y[i]' without atomics"));
  EXPECT_THAT(kernels["ignoresY"], IsDeclined("main.cu:8)"));
  EXPECT_THAT(kernels["spelledOut"], IsDeclined("data race"));
  EXPECT_THAT(kernels["ignoresBlock"], IsDeclined("4 blocks along x"));
  for (const char *name : {"redundant", "repeatable", "guarded", "guardedInHelper", "ranked",
                           "atomic", "ticket", "local", "switchedOff", "flat"})
    EXPECT_THAT(kernels[name], Becomes("__launch_bounds__")) << name;
}

TEST(Races, KeepEveryPassAway) {
  const std::string source = R"(
__global__ void sum(float *y) { for (int k = 0; k < 9; ++k) y[threadIdx.x] += k; }
int main() { sum<<<1, dim3(32, 2)>>>(nullptr); })";
  for (const Pass &pass : allPasses())
    EXPECT_THAT(runPass(pass.name, source)["sum"], IsDeclined("data race")) << pass.name;
}

} // namespace
} // namespace cuopt::test
