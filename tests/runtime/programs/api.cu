// The runtime API, with its errors. The test also reads the trace of this program.
#include "Check.cuh"

extern "C" __global__ void __launch_bounds__(64) fill(int *out) {
  out[threadIdx.x] = threadIdx.x;
  __syncthreads();
}

extern "C" __global__ void wide() {}

void copies(int *device) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  fill<<<1, 64, 0, stream>>>(device);
  int corner[2][2] = {};
  cudaMemcpy2DAsync(corner, sizeof corner[0], device, 8 * sizeof(int), sizeof corner[0], 2,
                    cudaMemcpyDefault, stream);
  cudaStreamSynchronize(stream);
  CHECK(corner[0][1] == 1 && corner[1][0] == 8);
  CHECK(cudaMemcpy(corner, device + 63, 8, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue && cudaGetLastError() == cudaSuccess);
  cudaStreamDestroy(stream);
}

void launchLimits(int *device) {
  constexpr int kLarge = 60 << 10;
  fill<<<1, 65>>>(device);
  CHECK(cudaGetLastError() != cudaSuccess);
  wide<<<1, dim3(64, 32)>>>();
  CHECK(cudaGetLastError() != cudaSuccess);
  wide<<<0, 1>>>();
  CHECK(cudaGetLastError() != cudaSuccess);
  wide<<<1, 1, kLarge>>>();
  CHECK(cudaGetLastError() != cudaSuccess);
  cudaFuncSetAttribute(wide, cudaFuncAttributeMaxDynamicSharedMemorySize, kLarge);
  wide<<<1, 1, kLarge>>>();
  CHECK(cudaGetLastError() == cudaSuccess);

  int grid = 0;
  int block = 0;
  cudaOccupancyMaxPotentialBlockSize(&grid, &block, fill);
  CHECK(grid > 0 && block == 64);
}

int main() {
  int *device;
  cudaMalloc(&device, 64 * sizeof(int));
  copies(device);
  launchLimits(device);
  fill<<<1, 1>>>(nullptr);
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  cudaGetLastError();
  CHECK(cudaFree(device) == cudaErrorIllegalAddress);
  std::puts("PASS");
}
