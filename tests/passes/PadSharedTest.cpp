#include "tests/passes/Harness.h"
#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

const std::string kConflicts = programWith(R"(
#define TILE 32
#define HALF 1 << 4
__global__ void turn(const float *in, float *out, int n) {
  __shared__ float tile[TILE][TILE];
  const int x = blockIdx.x * TILE + threadIdx.x;
  for (int row = 0; row < TILE; row += 8)
    tile[threadIdx.y + row][threadIdx.x] = x < n ? in[(threadIdx.y + row) * n + x] : 0;
  __syncthreads();
  for (int row = threadIdx.y; row < TILE; row += blockDim.y)
    out[(blockIdx.x * TILE + row) * TILE + threadIdx.x] = tile[threadIdx.x][row];
}
template <class T, int N> __global__ void perThread(const T *in, T *out) {
  __shared__ T own[64][N];
  for (int k = 0; k < N; ++k) own[threadIdx.x][k] = in[k * 64 + threadIdx.x];
  atomicAdd(&own[threadIdx.x][3], 1);
  out[threadIdx.x] = own[threadIdx.x][unsigned(in[threadIdx.x]) % N];
}
__global__ void narrow(const float *in, float *out) {
  __shared__ float tile[HALF][HALF];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  tile[y][x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[x][y];
}
__global__ void flat(const float *in, float *out, int n) {
  __shared__ float cells[TILE * TILE];
  for (int k = threadIdx.x; k < TILE * TILE; k += blockDim.x) cells[k] = in[k];
  __syncthreads();
  for (int k = 0; k < n; ++k) out[threadIdx.x] += cells[threadIdx.x * TILE + k];
}
)",
                                           R"(
  turn<<<3, dim3(TILE, 8)>>>(in, out, 77); show();
  perThread<float, 16><<<1, 61>>>(in, out); show();
  perThread<int, 8><<<1, 61>>>(ints, (int *)out); show();
  narrow<<<1, 256>>>(in, out); show();
  flat<<<1, 27>>>(in, out, 45); show();)");

TEST(PadShared, ComputesTheSame) {
  expectSameOutput("pad-shared", kConflicts, {"turn", "perThread", "narrow", "flat"});
}

TEST(PadShared, ChoosesThePaddingByTheAccesses) {
  auto kernels = runPass("pad-shared", kConflicts);
  EXPECT_THAT(kernels["turn"], Becomes("tile[TILE][TILE + 1];"));
  EXPECT_THAT(kernels["perThread"], Becomes("own[64][N + 1];"));
  EXPECT_THAT(kernels["narrow"], Becomes("tile[HALF][(HALF) + 2];"));
  EXPECT_THAT(kernels["flat"], Becomes("cells[padEvery32(TILE * TILE)];"));
  EXPECT_THAT(kernels["flat"], Becomes("cells[padEvery32(threadIdx.x * TILE + k)];"));
}

TEST(PadShared, LeavesNearMissesAlone) {
  auto kernels = runPass("pad-shared", R"(
#define KERNEL(name) __global__ void name(float *y, int n)
#define X threadIdx.x
typedef float Row[32];
__device__ float next(const float &x) { return (&x)[1]; }
KERNEL(noConflict) { __shared__ float t[32][32]; t[0][X] = 1; y[X] = t[n][X] + t[1][0]; }
KERNEL(padded) { __shared__ float t[32][33]; t[X][0] = 1; y[X] = t[X][1]; }
KERNEL(oneLane) { __shared__ float t[32][32]; if (X == 0) t[X][0] = 1; y[X] = t[0][X]; }
KERNEL(flatView) { __shared__ float t[32][32]; t[X][0] = 1; y[X] = (&t[0][0])[n]; }
KERNEL(rowPointer) { __shared__ float t[32][32]; t[X][0] = 1; float *p = t[0]; y[X] = p[n]; }
KERNEL(measured) { __shared__ float t[32][32]; t[X][0] = sizeof t; y[X] = t[X][0]; }
KERNEL(wide) { __shared__ float t[32][32]; t[X][0] = 1; y[X] = ((float4 &)t[X][0]).y; }
KERNEL(wideAtomic) { __shared__ int t[32][32]; atomicAdd((unsigned long long *)&t[X][0], 1); y[X] = t[X][1]; }
KERNEL(lent) { __shared__ float t[32][32]; t[X][0] = 1; y[X] = next(t[X][31]); }
KERNEL(beyond) { __shared__ float t[32][32]; t[X][0] = 1; y[X] = t[0][X + 1]; }
KERNEL(unbounded) { __shared__ float t[32][32]; t[X][0] = 1; y[X] = t[0][n]; }
KERNEL(bounded) { __shared__ float t[32][32]; t[X][0] = 1; if (n >= 0 && n < 32) y[X] = t[0][n]; }
KERNEL(stale) { __shared__ float t[32][32]; t[X][0] = 1; if (n >= 0 && n < 32) { n += 9; y[X] = t[0][n]; } }
KERNEL(stepped) { __shared__ float t[32][32]; for (int k = 0; k < 32; k += 8) y[X] += t[X][X / 4 + k]; }
KERNEL(overstepped) { __shared__ float t[32][32]; for (int k = 0; k <= 32; k += 8) y[X] += t[X][X / 4 + k]; }
KERNEL(full) { __shared__ float t[384][32]; t[X][0] = 1; y[X] = t[X][1]; }
KERNEL(aliasType) { __shared__ Row t[32]; t[X][0] = 1; y[X] = t[X][1]; }
int main() {
#define RUN(name) name<<<1, 32>>>(nullptr, 1);
  RUN(noConflict) RUN(padded) RUN(oneLane) RUN(flatView) RUN(rowPointer) RUN(measured) RUN(wide)
  RUN(lent) RUN(beyond) RUN(unbounded) RUN(bounded) RUN(stale) RUN(full) RUN(aliasType)
  RUN(stepped) RUN(overstepped) RUN(wideAtomic)
})");
  for (const char *name : {"noConflict", "padded", "oneLane"}) {
    EXPECT_THAT(kernels[name].versions, IsEmpty()) << name;
    EXPECT_THAT(kernels[name].declines, IsEmpty()) << name;
  }
  for (const char *name : {"flatView", "rowPointer", "measured", "wide", "wideAtomic", "lent"})
    EXPECT_THAT(kernels[name], IsDeclined("may depend on its layout")) << name;
  for (const char *name : {"beyond", "unbounded", "stale", "overstepped"})
    EXPECT_THAT(kernels[name], IsDeclined("may leave its row")) << name;
  EXPECT_THAT(kernels["bounded"], Becomes("t[32][32 + 1]"));
  EXPECT_THAT(kernels["stepped"], Becomes("t[32][32 + "));
  EXPECT_THAT(kernels["full"], IsDeclined("48 KB"));
  EXPECT_THAT(kernels["aliasType"], IsDeclined("typedef"));
}

} // namespace
} // namespace cuopt::test
