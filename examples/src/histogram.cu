// Counts values in 256 bins, with one global atomic for each.
#include "common.h"

#define BINS 256

__global__ void histogram(const float *in, int *bins, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    atomicAdd(&bins[int(in[i] * BINS)], 1);
}

int main(int argc, char **argv) {
    const int count = isFullSize(argc, argv) ? 1 << 26 : 600000;
    const std::vector<float> in = samples(count);
    float *d_in;
    int *d_bins;
    CHECK(cudaMalloc(&d_in, count * sizeof(float)));
    CHECK(cudaMalloc(&d_bins, BINS * sizeof(int)));
    CHECK(cudaMemcpy(d_in, in.data(), count * sizeof(float), cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
        CHECK(cudaMemset(d_bins, 0, BINS * sizeof(int)));
        histogram<<<(count + 255) / 256, 256>>>(d_in, d_bins, count);
    }
    CHECK(cudaGetLastError());
    std::vector<int> bins(BINS), expected(BINS);
    CHECK(cudaMemcpy(bins.data(), d_bins, BINS * sizeof(int), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_in));
    CHECK(cudaFree(d_bins));

    for (const float value : in)
        ++expected[int(value * BINS)];
    return finish(bins == expected);
}
