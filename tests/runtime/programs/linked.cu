// With linked_other.cu under -rdc=true: a call and a variable across translation units, and
// static kernels of the same name.
#include "Check.cuh"

extern __device__ int scale;
__device__ int scaled(int value);
void launchOther(int *out);

static __global__ void mark(int *out) { out[0] = scaled(2) + scale; }

int main() {
  int *out;
  cudaMallocManaged(&out, 2 * sizeof(int));
  mark<<<1, 1>>>(out);
  launchOther(out);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(out[0] == 30 && out[1] == -1);
  return finish();
}
