#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

TEST(UnrollCap, OnlyLowersPlainRequests) {
  auto kernels = runPass("unroll-cap", R"(
#define UNROLL _Pragma("unroll")
__device__ void helper(float *p) {
  #pragma unroll
  for (int k = 0; k < 64; ++k) p[k] = 1;
}
__device__ void common(float *p) {
  #pragma unroll
  for (int k = 0; k < 64; ++k) p[k] = 2;
}
__global__ void full(float *p) {
  #pragma unroll // why
  for (int k = 64; k > 0; k -= 2) p[k] = 0;
}
__global__ void counted(float *p, int n) {
#pragma unroll(4)
  for (int k = 0; k < n; ++k) p[k] = 0;
}
__global__ void calls(float *p) { helper(p); common(p); }
__global__ void shares(float *p) { common(p); }
__global__ void once(float *p) {
#pragma unroll 1
  for (int k = 0; k < 64; ++k) p[k] = 0;
}
__global__ void macro(float *p) {
  UNROLL
  for (int k = 0; k < 64; ++k) p[k] = 0;
}
__global__ void array(float *p) {
  float window[64];
#pragma unroll
  for (int k = 0; k < 64; ++k) { const int at = 63 - k; window[at] = p[k]; }
  *p = window[3];
}
__global__ void __launch_bounds__(64, 2) tuned(float *p) {
#pragma unroll
  for (int k = 0; k < 16; ++k) p[k] = 0;
}
int main() {})");
  EXPECT_THAT(kernels["full"], Becomes("#pragma unroll 8 // why"));
  EXPECT_EQ(kernels["full"].versions.size(), 5);
  EXPECT_THAT(kernels["counted"].versions,
              testing::ElementsAre(HasSubstr("unroll 2\n  for (int k = 0; k < n"),
                                   HasSubstr("unroll 1\n  for (int k = 0; k < n")));
  EXPECT_THAT(kernels["calls"], Becomes("unroll 8\n  for (int k = 0; k < 64; ++k) p[k] = 1"));
  EXPECT_THAT(kernels["calls"], Becomes("unroll\n  for (int k = 0; k < 64; ++k) p[k] = 2"));
  EXPECT_THAT(kernels["shares"].versions, IsEmpty());
  EXPECT_THAT(kernels["tuned"].versions, IsEmpty());
  EXPECT_THAT(kernels["once"].versions, IsEmpty());
  EXPECT_THAT(kernels["macro"], IsDeclined("comes from a macro"));
  EXPECT_THAT(kernels["array"], IsDeclined("local array"));
}

} // namespace
} // namespace cuopt::test
