// Sums each block's values with a halving tree in shared memory.
#include <harness.cuh>

#define BLOCK 256

__global__ void blockSums(const float *in, float *out, int count) {
    __shared__ float partial[BLOCK];
    const int t = threadIdx.x;
    const int i = blockIdx.x * blockDim.x + t;
    partial[t] = i < count ? in[i] : 0;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s >>= 1) {
        if (t < s)
            partial[t] += partial[t + s];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = partial[0];
}

int main(int argc, char **argv) {
    const int count = sizeArgument(argc, argv, 1);
    const int blocks = (count + BLOCK - 1) / BLOCK;
    float *in, *out;
    CHECK(cudaMalloc(&in, count * sizeof(float)));
    CHECK(cudaMalloc(&out, blocks * sizeof(float)));
    fill(in, count, 1);
    for (Runs runs(argc, argv, out, blocks); runs.next();)
        blockSums<<<blocks, BLOCK>>>(in, out, count);
}
