// Counts values in 256 bins, with one global atomic for each.
#include <harness.cuh>

#define BINS 256

__global__ void histogram(const float *in, int *bins, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        atomicAdd(&bins[int(in[i] * BINS)], 1);
}

int main(int argc, char **argv) {
    const int count = sizeArgument(argc, argv, 1);
    float *in;
    int *bins;
    CHECK(cudaMalloc(&in, count * sizeof(float)));
    CHECK(cudaMalloc(&bins, BINS * sizeof(int)));
    fill(in, count, 1);
    for (Runs runs(argc, argv, bins, BINS); runs.next();)
        histogram<<<(count + 255) / 256, 256>>>(in, bins, count);
}
