#include "tests/passes/Harness.h"
#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

TEST(PrivatizeAtomics, CountsTheSameInsideAndOutsideThePrivateBins) {
  const std::string kernels = R"(
__device__ unsigned long long table[4][8];
template <typename T> __global__ void anyBin(const int *in, T *bins, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int bin = in[i] * 5;
  if (bin % 7 == 0) return;
  atomicAdd(bins + bin, 1);
}
__global__ void bytes(const unsigned char *in, unsigned *bins, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicAdd(&bins[in[3 * i]], 1);
    atomicAdd(&bins[256 + in[3 * i + 1]], in[3 * i + 2]);
  }
}
__global__ void image(const int *in, int *__restrict__ low, unsigned *__restrict__ high, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) {
    const int value = in[y * width + x];
    atomicMin(&low[value & 15], value);
    atomicMax(&high[value & 15], x + y + gridDim.y);
  }
}
__global__ void global(const int *in) { atomicAdd(&table[in[threadIdx.x] & 3][threadIdx.x % 8], 3); }
__global__ void readTable(int *out) { out[threadIdx.x] = table[threadIdx.x / 8][threadIdx.x % 8]; }
__global__ void weights(const int *in, float *bins) {
  __shared__ int staged[64];
  staged[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  atomicAdd(&bins[unsigned(staged[63 - threadIdx.x]) % 10], float(threadIdx.x));
})";
  const std::string source = programWith(kernels, R"(
  anyBin<<<1100 + argc, 7>>>(ints, (int *)out + 20000, 7703); show();
  anyBin<<<argc, 100>>>(ints, (unsigned *)out + 20000, 99); show();
  bytes<<<1030 * argc, 3>>>((unsigned char *)ints, (unsigned *)out, 9001); show();
  image<<<dim3(35 * argc, 34), dim3(3, 2)>>>(ints, (int *)out, (unsigned *)out + 16, 104, 67); show();
  image<<<dim3(argc, 40), dim3(3, 2)>>>(ints, (int *)out, (unsigned *)out + 16, 2, 79); show();
  global<<<2, 50>>>(ints);
  readTable<<<1, 32>>>((int *)out); show();
  weights<<<3 * argc, 64>>>(ints, out); show();)");
  auto results = runPass("privatize-atomics", source);
  EXPECT_THAT(results["anyBin"], Becomes("block < blocks; block += gridDim.x"));
  EXPECT_THAT(results["bytes"], Becomes("__shared__ unsigned binsOfBlock[512];"));
  EXPECT_THAT(results["image"], Becomes("blockY += gridDim.y"));
  EXPECT_THAT(results["global"], Becomes("global<<<2, 50>>>(ints);"));
  EXPECT_THAT(results["weights"], Becomes("weights<<<3 * argc, 64>>>(ints, out);"));
  expectSameOutput("privatize-atomics", source, {"anyBin", "bytes", "image", "global", "weights"});
}

TEST(PrivatizeAtomics, DeclinesNearMisses) {
  auto kernels = runPass("privatize-atomics", R"(
#define ARGS const int *__restrict__ in, int *bins
__device__ int large[1 << 16];
__global__ void used(ARGS, int *__restrict__ rank) { rank[threadIdx.x] = atomicAdd(&bins[in[threadIdx.x]], 1); }
__global__ void reads(ARGS, int *__restrict__ out) { atomicAdd(&bins[in[threadIdx.x]], 1); __syncthreads(); *out = bins[0]; }
__global__ void mayAlias(ARGS, int *out) { atomicAdd(&bins[in[threadIdx.x]], 1); out[threadIdx.x] = 0; }
__global__ void mixed(ARGS) { atomicAdd(&bins[in[threadIdx.x]], 1); atomicMax(&bins[in[threadIdx.x + 1]], 1); }
__global__ void fenced(ARGS) { atomicAdd(&bins[in[threadIdx.x]], 1); __threadfence(); }
__global__ void moves(ARGS) { bins += threadIdx.x; atomicAdd(&bins[in[threadIdx.x]], 1); }
__global__ void leaves(ARGS) { for (int i = 0; i < 9; i++) { if (in[i] < threadIdx.x) return; atomicAdd(&bins[in[threadIdx.x]], 1); } }
__global__ void full(ARGS) { __shared__ int s[12288]; s[threadIdx.x] = 1; atomicAdd(&bins[in[threadIdx.x]], s[threadIdx.x]); }
__global__ void tooMany(ARGS) { atomicAdd(&large[in[threadIdx.x]], 1); }
__global__ void sameTerm(const int *in, float *bins) { atomicAdd(&bins[in[threadIdx.x]], 0.1f); }
__global__ void ownBin(ARGS) { atomicAdd(&bins[threadIdx.x], in[threadIdx.x]); }
)");
  EXPECT_THAT(kernels["used"], IsDeclined("result is used"));
  EXPECT_THAT(kernels["reads"], IsDeclined("may touch the atomic's address"));
  EXPECT_THAT(kernels["mayAlias"], IsDeclined("may touch the atomic's address"));
  EXPECT_THAT(kernels["mixed"], IsDeclined("several ways"));
  EXPECT_THAT(kernels["fenced"], IsDeclined("fences"));
  EXPECT_THAT(kernels["moves"], IsDeclined("unchanged pointer"));
  EXPECT_THAT(kernels["leaves"], IsDeclined("keeps threads from the end"));
  EXPECT_THAT(kernels["full"], IsDeclined("no shared memory is left"));
  EXPECT_THAT(kernels["tooMany"], IsDeclined("do not fit"));
  EXPECT_THAT(kernels["sameTerm"], IsDeclined("--fp=reorder"));
  EXPECT_THAT(kernels["ownBin"].versions, IsEmpty());
}

} // namespace
} // namespace cuopt::test
