#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

TEST(Coordinates, AreSeenInsideParentheses) {
  auto kernels = runPass("remap-threads", R"(
#define WIDEN(value) ((long)(value))
__global__ void plain(float *a, int n) {
  const int x = (blockIdx.x) * (blockDim.x) + (threadIdx.x);
  const int y = (blockIdx.y) * (blockDim.y) + ((threadIdx.y));
  a[x * n + y] += 1;
}
__global__ void usesLane(float *a, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  a[x * n + y] = WIDEN(threadIdx.x);
}
int main(int n, char **) {
  plain<<<dim3(256, 256), dim3(32, 8)>>>(nullptr, n);
  usesLane<<<dim3(256, 256), dim3(32, 8)>>>(nullptr, n);
}
)");
  EXPECT_THAT(kernels["plain"].versions, Not(IsEmpty())) << kernels["plain"].declines;
  EXPECT_THAT(kernels["usesLane"], IsDeclined("its place in the block"));
}

} // namespace
} // namespace cuopt::test
