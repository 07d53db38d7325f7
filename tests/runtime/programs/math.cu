// The device's math library and the half types, against the host's.
#include "Check.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

constexpr int kPoints = 64;
constexpr int kFunctions = 20;

template <class T> __host__ __device__ void evaluate(T x, T *out) {
  const T values[kFunctions] = {
      sin(x),      cos(x),   tan(x / 8), exp(x),   log(x),    pow(x, T(1.5)), sqrt(x),
      1 / x,       cbrt(x),  tanh(x),    erf(x),   lgamma(x), atan2(x, T(2)), fmod(x, T(0.7)),
      hypot(x, x), round(x), expm1(x),   asinh(x), floor(-x), ldexp(x, 3)};
  for (int index = 0; index < kFunctions; ++index)
    out[index] = values[index];
}

template <class T> __host__ __device__ T point(int index) { return T(0.125) * (index + 1); }

template <class T> __global__ void evaluateAll(T *out) {
  evaluate(point<T>(threadIdx.x), out + threadIdx.x * kFunctions);
}

template <class T> void compareWithHost(T tolerance) {
  T *results;
  cudaMallocManaged(&results, kPoints * kFunctions * sizeof(T));
  evaluateAll<<<1, kPoints>>>(results);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  for (int index = 0; index < kPoints; ++index) {
    T expected[kFunctions];
    evaluate(point<T>(index), expected);
    for (int function = 0; function < kFunctions; ++function)
      CHECK(std::abs(results[index * kFunctions + function] - expected[function]) <=
            tolerance * (1 + std::abs(expected[function])));
  }
  cudaFree(results);
}

// Huge arguments take the slow path, with its table and its carry chains.
__global__ void reduceHugeArgument(double x, double expected) {
  CHECK(fabs(sin(x) - expected) < 1e-14);
}

__global__ void halves(__half2 *sum) {
  const float x = threadIdx.x;
  const __half2 pair = __hfma2(__floats2half2_rn(x, -x), __float2half2_rn(2), __float2half2_rn(1));
  CHECK(__low2float(pair) == 2 * x + 1 && __high2float(pair) == 1 - 2 * x);
  CHECK(__half2int_rn(__hmax(pair.x, pair.y)) == 2 * x + 1);
  CHECK(fabsf(__half2float(hexp(__float2half(x / 16))) - expf(x / 16)) < 0.01f);
  CHECK(__half2float(__hdiv(__float2half(x), __float2half(4))) == x / 4);
  const __nv_bfloat16 brain = __float2bfloat16(x);
  CHECK(__bfloat162float(brain + brain) == 2 * x && brain <= brain * brain);
  atomicAdd(sum, __floats2half2_rn(1, x));
}

int main() {
  compareWithHost(1e-5f);
  compareWithHost(1e-14);
  reduceHugeArgument<<<1, 1>>>(1e22, std::sin(1e22));
  __half2 *sum;
  cudaMallocManaged(&sum, sizeof *sum);
  cudaMemset(sum, 0, sizeof *sum);
  halves<<<1, 32>>>(sum);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(__low2float(*sum) == 32 && __high2float(*sum) == 496);
  return finish();
}
