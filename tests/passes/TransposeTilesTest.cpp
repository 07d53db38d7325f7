#include "tests/passes/Harness.h"
#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

const std::string kKernels = R"(
__global__ void store(const float *in, float *out, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h)
    out[x * h + y] = in[y * w + x];
}
__global__ void unguarded(const float *in, float *out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * n + x] += in[x * n + y];
}
template <typename T> __global__ void spelledOut(const T *in, T *out, int w, int h) {
  const int pitch = h + 3;
  if (blockIdx.x * blockDim.x + threadIdx.x >= w) return;
  const size_t y = size_t(blockIdx.y) * blockDim.y + threadIdx.y;
  if (y >= h) return;
  const size_t to = (blockIdx.x * blockDim.x + threadIdx.x) * pitch + y;
  out[to] = 2 * in[y * w + (blockIdx.x * blockDim.x + threadIdx.x)];
}
__global__ void batched(const float *in, float *out, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int base = blockIdx.z * w * h;
  if (x < w && y < h) out[base + x * h + y] = in[base + y * w + x];
}
__global__ void thin(const float *in, float *out, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h) out[x * h + y] = in[y * w + x];
})";

const std::string kLaunches = R"(
  for (int w : {1, 37, 64}) {
    const int h = 45 * argc;
    store<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(in, out, w, h); show();
    unguarded<<<dim3(w / 9 + 1, 7 * argc), dim3(9 * argc, 5 * argc)>>>(in, out, 80); show();
    spelledOut<<<dim3(3, 4), dim3(12, 10)>>>(in, out, w, h); show();
    spelledOut<<<dim3(3, 4), dim3(12, 10)>>>(ints + 1, (int *)out, w, h); show();
    batched<<<dim3(4, 3, 3), dim3(16, 16)>>>(in, out, w, h); show();
    thin<<<dim3(2, h), 32>>>(in, out, w, h); show();
  })";

TEST(TransposeTiles, GiveTheSameAtRaggedSizes) {
  expectSameOutput("stage-strided", programWith(kKernels, kLaunches),
                   {"store", "unguarded", "spelledOut", "batched", "thin"});
}

TEST(TransposeTiles, ComeFirstUnlessTheAccessMustStay) {
  auto kernels = runPass("stage-strided", programWith(kKernels + R"(
__global__ void readsBack(const float *in, float *out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * n + y] = in[y * n + x];
  out[n * n + y * n + x] = out[x * n + y];
}
__global__ void mayLeave(const float *in, float *out, int n) {
  if (!in) return;
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * n + x] = in[x * n + y];
})",
                                                      kLaunches + R"(
  readsBack<<<dim3(2, 2), dim3(16, 16)>>>(in, out, 32);
  mayLeave<<<dim3(2, 2), dim3(16, 16)>>>(in, out, 32);)"));
  EXPECT_THAT(kernels["store"], Becomes("dim3(32, 8)>>>(in, out, w, h)"));
  EXPECT_THAT(kernels["unguarded"], Becomes("(blockIdx.z * gridDim.y + blockIdx.y) * 32"));
  EXPECT_THAT(kernels["spelledOut"], Becomes("dim3(32, 8)>>>"));
  EXPECT_THAT(kernels["batched"], Becomes("dim3(32, 8)>>>"));
  for (const char *kernel : {"readsBack", "mayLeave"})
    EXPECT_THAT(kernels[kernel].versions,
                testing::AllOf(Not(IsEmpty()), testing::Each(Not(HasSubstr("dim3(32, 8)")))));
}

} // namespace
} // namespace cuopt::test
