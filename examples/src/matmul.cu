// Multiplies two matrices, with one thread for each element of the product.
#include "common.h"

__global__ void matmul(const float *a, const float *b, float *c, int n) {
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n && col < n) {
        float sum = 0;
        for (int k = 0; k < n; ++k)
            sum += a[row * n + k] * b[k * n + col];
        c[row * n + col] = sum;
    }
}

int main(int argc, char **argv) {
    const int n = isFullSize(argc, argv) ? 2048 : 100;
    const size_t bytes = size_t(n) * n * sizeof(float);
    const std::vector<float> values = samples(size_t(n) * n + 1);
    const float *a = values.data(), *b = a + 1;
    std::vector<float> c(size_t(n) * n);
    float *d_a, *d_b, *d_c;
    CHECK(cudaMalloc(&d_a, bytes));
    CHECK(cudaMalloc(&d_b, bytes));
    CHECK(cudaMalloc(&d_c, bytes));
    CHECK(cudaMemcpy(d_a, a, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_b, b, bytes, cudaMemcpyHostToDevice));
    const dim3 block(16, 16), grid((n + 15) / 16, (n + 15) / 16);
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        matmul<<<grid, block>>>(d_a, d_b, d_c, n);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(c.data(), d_c, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_a));
    CHECK(cudaFree(d_b));
    CHECK(cudaFree(d_c));

    double last = 0;
    for (int k = 0; k < n; ++k)
        last += a[size_t(n - 1) * n + k] * b[size_t(k) * n + n - 1];
    return finish(isClose(c.back(), last));
}
