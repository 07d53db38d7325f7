// Multiplies square matrices, with a thread for each element and the sum in memory.
#include <harness.cuh>

__global__ void multiply(int n, float *a, float *b, float *c) {
    const int j = blockIdx.x * blockDim.x + threadIdx.x;
    const int i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < n && j < n) {
        c[i * n + j] = 0;
        for (int k = 0; k < n; k++)
            c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}

int main(int argc, char **argv) {
    const int n = sizeArgument(argc, argv, 1);
    const size_t count = size_t(n) * n;
    float *a, *b, *c;
    CHECK(cudaMalloc(&a, count * sizeof(float)));
    CHECK(cudaMalloc(&b, count * sizeof(float)));
    CHECK(cudaMalloc(&c, count * sizeof(float)));
    fill(a, count, 1);
    fill(b, count, 2);
    const dim3 block(32, 8);
    const dim3 grid((n + 31) / 32, (n + 7) / 8);
    for (Runs runs(argc, argv, c, count); runs.next();)
        multiply<<<grid, block>>>(n, a, b, c);
}
