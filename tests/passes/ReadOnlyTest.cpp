#include "tests/passes/Harness.h"
#include "tests/passes/PassTest.h"

namespace cuopt::test {
namespace {

const std::string kSignatures = programWith(R"(
#define REAL float
#define ROW int i = blockIdx.x * blockDim.x + threadIdx.x
typedef float *Floats;
__device__ float first(float *p) { return *p; }
__device__ float pick(float *p) { return *p; }
__device__ float pick(const float *p) { return -*p; }
__global__ void declared(REAL *, REAL *out, int);
__global__ void declared(REAL *in, REAL *out, int n) { ROW; if (i < n) out[i] = in[i] + *(in + 1); }
__global__ void styles(float* a, const float *b, float c[], Floats d, float *out) {
  ROW;
  const float *row = a + i;
  out[i] = row[1] + b[i] + c[i] + d[i];
}
__global__ void mutableCopy(float *in, float *out) { ROW; float *row = in + i; out[i] = first(row); }
__global__ void picksOverload(float *in, float *out) { ROW; out[i] = pick(in + i); }
__global__ void pointedTo(float *in, float *out) { ROW; out[i] = in[i]; }
__global__ void overloaded(float *in, float *out) { ROW; out[i] = in[i]; }
__global__ void overloaded(const float *in, float *out) { ROW; out[i] = -in[i]; }
template <class T> __global__ void generic(T *in, T *out) { ROW; out[i] = in[i] * 2; }
template __global__ void generic<int>(int *in, int *);
__global__ void twoWritten(float *in, float *out) { ROW; out[i] += 1; in[i] += out[i]; }
)",
                                            R"(
  declared<<<3, 32>>>(in, out, 77); show();
  styles<<<3, 19>>>(in, in, in + 1, in, out); show();
  mutableCopy<<<3, 19>>>(in, out); show();
  picksOverload<<<3, 19>>>(in, out); show();
  void (*kernel)(float *, float *) = pointedTo;
  kernel<<<3, 19>>>(in, out); show();
  overloaded<<<3, 19>>>(in, out); show();
  overloaded<<<3, 19>>>((const float *)in, out); show();
  generic<<<3, 19>>>(in, out); show();
  generic<<<3, 19>>>(ints, (int *)out); show();
  twoWritten<<<3, 19>>>(in, out); show();)");

TEST(ReadOnly, StillCompilesAndComputesTheSame) {
  expectSameOutput("read-only", kSignatures,
                   {"declared", "styles", "mutableCopy", "picksOverload", "pointedTo", "overloaded",
                    "generic", "twoWritten"});
}

TEST(ReadOnly, AddsConstOnlyWhereNothingDependsOnTheType) {
  auto kernels = runPass("read-only", kSignatures);
  EXPECT_THAT(kernels["declared"], Becomes("declared(const REAL *__restrict__, REAL *out, int);"));
  EXPECT_THAT(kernels["declared"],
              Becomes("declared(const REAL *__restrict__ in, REAL *out, int n)"));
  EXPECT_THAT(
      kernels["styles"],
      Becomes("styles(const float* __restrict__ a, const float *__restrict__ b, const float "
              "*__restrict__ c, Floats __restrict__ d, float *out)"));
  for (const std::string name : {"mutableCopy", "picksOverload", "pointedTo", "overloaded"})
    EXPECT_THAT(kernels[name], Becomes(name + "(float *__restrict__ in, float *out)"));
  EXPECT_THAT(kernels["generic"], Becomes("generic(const T *__restrict__ in, T *out)"));
  EXPECT_THAT(kernels["generic"], Becomes("generic<int>(const int *__restrict__ in, int *);"));
  EXPECT_THAT(kernels["twoWritten"],
              Becomes("twoWritten(float *__restrict__ in, float *__restrict__ out)"));
}

TEST(ReadOnly, LeavesNearMissesAlone) {
  auto kernels = runPass("read-only", R"(
#define KERNEL(name) __global__ void name
#define I threadIdx.x
__device__ float *stash;
__device__ void clear(const float *p) { *const_cast<float *>(p) = 0; }
__device__ void bump(float &x) { x += 1; }
KERNEL(inPlaceOnce)(float *a, float *y) { y[I] = a[I]; }
KERNEL(castAway)(const float *a, float *y) { y[I] = a[I]; clear(a + I); }
KERNEL(byReference)(float *a, float *y) { bump(a[I]); y[I] = 1; __syncthreads(); }
KERNEL(throughCopy)(float *a, float *y) { float *p = I ? a : y; p[I] = a[I]; __syncthreads(); }
KERNEL(captured)(float *a, float *y) { [&r = a[I]] { r = 1; }(); __syncthreads(); y[I] = a[I ^ 1]; }
KERNEL(atomic)(float *a, float *y) { y[I] = atomicAdd(a, 0); }
KERNEL(polled)(float *a, float *y) { y[I] = *(volatile float *)a; }
KERNEL(fenced)(float *a, float *y) { __threadfence(); y[I] = a[I]; }
KERNEL(stashed)(float *a, float *y) { stash[I] = 1; y[I] = a[I]; }
KERNEL(switched)(float *a, float *y) {
  y[I] = a[I];
#ifdef CLEAR
  a[I] = 0;
#endif
}
KERNEL(exchanges)(float *a, float *y) { a[I] = y[I]; __syncthreads(); y[I] = a[I ^ 1]; }
KERNEL(otherProduct)(float *a, float *y) { for (int k = 0; k < 99; ++k) y[I] = 0.3f * a[k] + 0.7f * y[I]; }
KERNEL(done)(const float *__restrict__ a, float *y) { y[I] = a[I]; }
int main() {
  float *a, *y;
  cudaMalloc(&a, 4096);
  cudaMalloc(&y, 4096);
  inPlaceOnce<<<1, 32>>>(y, y);
#define RUN(name) name<<<1, 32>>>(a, y);
  RUN(inPlaceOnce) RUN(castAway) RUN(byReference) RUN(throughCopy) RUN(atomic) RUN(polled)
  RUN(fenced) RUN(stashed) RUN(switched) RUN(exchanges) RUN(otherProduct) RUN(done) RUN(captured)
})");
  EXPECT_THAT(kernels["inPlaceOnce"], IsDeclined("'a' is only read, but may overlap 'y'"));
  EXPECT_THAT(kernels["fenced"], IsDeclined("changes while it runs"));
  EXPECT_THAT(kernels["stashed"], IsDeclined("pointers that are not its parameters"));
  EXPECT_THAT(kernels["switched"], IsDeclined("preprocessor directives"));
  EXPECT_THAT(kernels["otherProduct"], IsDeclined("--fp=reorder"));
  EXPECT_THAT(kernels["castAway"].versions,
              testing::ElementsAre(
                  HasSubstr("castAway)(const float *__restrict__ a, float *__restrict__ y)")));
  for (const char *name :
       {"byReference", "throughCopy", "atomic", "polled", "exchanges", "done", "captured"})
    EXPECT_THAT(kernels[name].versions, IsEmpty()) << name;
}

} // namespace
} // namespace cuopt::test
