// Sums each block's values with a tree of neighbouring pairs in shared memory.
#include "block_sums.h"

#define BLOCK 256

__global__ void interleavedSum(const float *in, float *out) {
    __shared__ float partial[BLOCK];
    const int t = threadIdx.x;
    partial[t] = in[blockIdx.x * BLOCK + t];
    __syncthreads();
    for (int s = 1; s < blockDim.x; s *= 2) {
        if (t % (2 * s) == 0)
            partial[t] += partial[t + s];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = partial[0];
}

int main(int argc, char **argv) {
    const int count = isFullSize(argc, argv) ? 1 << 26 : 1 << 14;
    return checkBlockSums(count, BLOCK, [](const float *in, float *out, int blocks) {
        interleavedSum<<<blocks, BLOCK>>>(in, out);
    });
}
