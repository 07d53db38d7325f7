#include "tests/passes/Harness.h"
#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

// The kernels add to `out`, so an index that runs twice shows, as does one that is added or lost.
TEST(RemapThreads, SwappedAxesRunTheSameIndices) {
  const std::string kernels = R"(
#define SIDE 16
__global__ void unguarded(const float *in, float *out, int n) {
  int r = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y * blockDim.y + threadIdx.y;
  out[r * n + c] += 2 * in[r * n + c];
}
__global__ void repeated(const float *in, float *out, int n, int t) {
  if (threadIdx.x + blockIdx.x * blockDim.x >= n - 1 - t) return;
  if (threadIdx.y + blockIdx.y * blockDim.y >= n - t) return;
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  out[n * (x + 1 + t) + y + t] -= in[n * (x + 1 + t) + t] * in[n * t + y + t];
  if (y == 0) out[20000 + x] += (blockIdx.x * blockDim.x + threadIdx.x - 1) >> 20;
}
template <typename T> __global__ void pieces(const T *in, T *out, int rows, int cols) {
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int r = blockIdx.x * SIDE + tx;
  const size_t c = blockIdx.y * size_t(SIDE) + ty;
  if (r < rows && c < cols) out[r * cols + c] += in[r * cols + c];
}
__global__ void strideLoops(const float *in, float *out, int rows, int cols) {
  for (int r = blockIdx.x * blockDim.x + threadIdx.x; r < rows; r += gridDim.x * blockDim.x)
    for (int c = blockIdx.y * blockDim.y + threadIdx.y; c < cols; c += gridDim.y * blockDim.y)
      out[r * cols + c] += in[r * cols + c];
}
__global__ void volume(const float *in, float *out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (z < n) out[(x * 16 + y) * n + z] += in[(x * 16 + y) * n + z];
}
__global__ void tall(float *out, int n) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y * blockDim.y + threadIdx.y;
  if (r >= n - 1000 && r < n) out[(r - n + 1000) * 8 + c] += 1;
})";
  expectSameOutput("remap-threads", programWith(kernels, R"(
  for (int n : {37, 64}) {
    unguarded<<<dim3(3, n / 7), dim3(11 * argc, 7)>>>(in, out, n); show();
    repeated<<<dim3(n / 4, n / 4), dim3(4, 4)>>>(in, out, n, 2); show();
    const dim3 grid((n + SIDE - 1) / SIDE, 2), block(SIDE, SIDE);
    pieces<<<grid, block>>>(in, out, n, 45); show();
    pieces<<<grid, block>>>(ints, (int *)out, n, 45); show();
    strideLoops<<<dim3(2, 3), dim3(6, 5)>>>(in, out, n, 45); show();
    volume<<<dim3(2, 4, 9), dim3(8, 4, 8)>>>(in, out, n); show();
  }
  tall<<<dim3(520 * argc, 1), dim3(512, 2)>>>(out, 262144 + 500); show();)"),
                   {"unguarded", "repeated", "pieces", "strideLoops", "volume", "tall"});
}

TEST(RemapThreads, ResizedBlocksRunTheSameIndices) {
  const std::string kernels = R"(
__global__ void oneThread(const float *in, float *out) { out[blockIdx.x] += in[blockIdx.x]; }
__global__ void odd(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += in[i];
}
__global__ void tooFew(const float *in, float *out, int n) {
  int i;
  i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += in[i];
}
__global__ void oneBlock(const float *in, float *out, int n) {
  for (int k = 0; k < n; ++k) out[threadIdx.x] += in[k * 200 + threadIdx.x];
}
__global__ void partialSums(const float *in, float *out, int n) {
  const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned i = first; i < n; i += blockDim.x * gridDim.x) out[first] += in[i];
}
__global__ void tiny(const float *in, float *out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * n + x] += in[y * n + x];
}
__global__ void pixels(const float *in, float *out, int n) {
  out[blockIdx.y * n + blockIdx.x] += in[blockIdx.y * n + blockIdx.x];
})";
  expectSameOutput("remap-threads", programWith(kernels, R"(
  for (int n : {37, 300}) {
    oneThread<<<n, 1>>>(in, out); show();
    odd<<<(n + 99) / 100, 100>>>(in, out, n); show();
    tooFew<<<n / 10, 10>>>(in, out, n); show();
    oneBlock<<<1, 200>>>(in, out, n); show();
    partialSums<<<3, 7>>>(in, out, n); show();
    tiny<<<dim3(n / 4, 3), dim3(4, 4)>>>(in, out, n); show();
    pixels<<<dim3(n - 2, 5), 1>>>(in, out, n); show();
  })"),
                   {"oneThread", "odd", "tooFew", "oneBlock", "partialSums", "tiny", "pixels"});
}

TEST(RemapThreads, LeavesItsOwnBlocksAloneUnlessTheyAreTimed) {
  const std::string source = programWith(R"(
__global__ void walk(const float *in, float *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int k = 0; k < n; ++k) out[i] += in[k * n + i];
})",
                                         "walk<<<argc, 256>>>(in, out, argc);");
  const std::string once = runPass("remap-threads", source)["walk"].versions.at(0);
  EXPECT_THAT(runPass("remap-threads", once)["walk"].versions, IsEmpty());
  EXPECT_THAT(runPass("remap-threads", once, {.checksOnGpu = true})["walk"].versions,
              Not(IsEmpty()));
}

TEST(RemapThreads, KeepsToTheLimitsAndLeavesTheRestAlone) {
  auto kernels = runPass("remap-threads", R"(
#define ARGS float *a, int n
#define XY const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
__global__ void fewRows(ARGS) { int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y; a[x * n + y] = 1; }
__global__ void anyRows(ARGS) { int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y; a[x * n + y] = 1; }
__global__ void huge(ARGS) { size_t x = size_t(blockIdx.x) * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y; a[x * n + y] = 1; }
__global__ void covered(float *a, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) a[i] = 1; }
__global__ void inMacro(ARGS) { XY; a[x * n + y] = 1; }
__global__ void barrier(ARGS) { XY; a[x * n + y] = 1; __syncthreads(); a[x * n + y + 1] += 1; }
__global__ void shuffle(ARGS) { XY; a[x * n + y] = __shfl_down_sync(~0u, 1.f * y, 1); }
__global__ void usesLane(ARGS) { XY; a[x * n + y] = threadIdx.x; }
__global__ void ignoresY(ARGS) { int i = blockIdx.x * blockDim.x + threadIdx.x; for (int k = 0; k < n; ++k) atomicAdd(a + i, k); }
__global__ void __launch_bounds__(16) bounded(ARGS) { a[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void transposes(ARGS) { XY; a[x * n + y] = a[n * n + y * n + x]; }
__global__ void fine(ARGS) { XY; a[y * n + x] = 1; }
int main(int n, char **) {
  float *a = nullptr;
  const dim3 grid(n, n), block(32, 8);
  fewRows<<<dim3(256, 256), block>>>(a, n);
  anyRows<<<grid, block>>>(a, n);
  huge<<<grid, block>>>(a, n);
  covered<<<(n + 9) / 10, 10>>>(a, n);
  inMacro<<<grid, block>>>(a, n);
  barrier<<<grid, block>>>(a, n);
  shuffle<<<grid, block>>>(a, n);
  usesLane<<<grid, block>>>(a, n);
  ignoresY<<<n, dim3(8, 2)>>>(a, n);
  bounded<<<n, 16>>>(a, n);
  transposes<<<grid, block>>>(a, n);
  fine<<<grid, block>>>(a, n);
})");
  EXPECT_THAT(kernels["fewRows"], Becomes("x = blockIdx.y * blockDim.y + threadIdx.y"));
  EXPECT_THAT(kernels["anyRows"],
              Becomes("x = (blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y"));
  EXPECT_THAT(kernels["huge"], Becomes("huge<<<grid, dim3(block.y, block.x)>>>(a, n)"));
  EXPECT_THAT(kernels["covered"], Becomes(", 256>>>(a, n)"));
  EXPECT_THAT(kernels["inMacro"], IsDeclined("inside a macro"));
  EXPECT_THAT(kernels["barrier"], IsDeclined("wait for each other"));
  EXPECT_THAT(kernels["shuffle"], IsDeclined("communicates"));
  EXPECT_THAT(kernels["usesLane"], IsDeclined("place in the block"));
  EXPECT_THAT(kernels["ignoresY"], IsDeclined("does not tell apart"));
  EXPECT_THAT(kernels["bounded"], IsDeclined("__launch_bounds__"));
  EXPECT_THAT(kernels["transposes"].versions, IsEmpty());
  EXPECT_THAT(kernels["fine"].versions, IsEmpty());
}

} // namespace
} // namespace cuopt::test
