// Sums an array with one atomic for each element.
#include "common.h"

__global__ void atomicSum(const float *in, float *total, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    atomicAdd(total, in[i]);
}

int main(int argc, char **argv) {
    const int count = isFullSize(argc, argv) ? 1 << 22 : 10000;
    const std::vector<float> in = samples(count);
    float *d_in, *d_total;
    CHECK(cudaMalloc(&d_in, count * sizeof(float)));
    CHECK(cudaMalloc(&d_total, sizeof(float)));
    CHECK(cudaMemcpy(d_in, in.data(), count * sizeof(float), cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
        CHECK(cudaMemset(d_total, 0, sizeof(float)));
        atomicSum<<<(count + 255) / 256, 256>>>(d_in, d_total, count);
    }
    CHECK(cudaGetLastError());
    float total = 0;
    CHECK(cudaMemcpy(&total, d_total, sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_in));
    CHECK(cudaFree(d_total));

    double expected = 0;
    for (const float value : in)
        expected += value;
    return finish(isClose(total, expected));
}
