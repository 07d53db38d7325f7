// Adds up the columns of a matrix, with each running sum kept in global memory.
#include "common.h"

__global__ void columnSums(const float *a, float *sums, int rows, int cols) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= cols)
        return;
    sums[col] = 0;
    for (int row = 0; row < rows; ++row)
        sums[col] += a[row * cols + col];
}

int main(int argc, char **argv) {
    const int rows = isFullSize(argc, argv) ? 4096 : 100;
    const int cols = isFullSize(argc, argv) ? 16384 : 1000;
    const std::vector<float> a = samples(size_t(rows) * cols);
    std::vector<float> sums(cols);
    float *d_a, *d_sums;
    CHECK(cudaMalloc(&d_a, a.size() * sizeof(float)));
    CHECK(cudaMalloc(&d_sums, cols * sizeof(float)));
    CHECK(cudaMemcpy(d_a, a.data(), a.size() * sizeof(float), cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        columnSums<<<(cols + 127) / 128, 128>>>(d_a, d_sums, rows, cols);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(sums.data(), d_sums, cols * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_a));
    CHECK(cudaFree(d_sums));

    double last = 0;
    for (int row = 0; row < rows; ++row)
        last += a[size_t(row) * cols + cols - 1];
    return finish(isClose(sums.back(), last));
}
