// Takes the dot product of each column of a matrix with a vector. The few blocks leave most registers
// idle, yet without launch bounds the compiler saves them, and so keeps few loads in flight.
#include "common.h"

#define BLOCK 256

__global__ void columnDot(const float *__restrict__ a, const float *__restrict__ x,
                          float *__restrict__ y, int rows, int cols) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= cols)
        return;
    float sum = 0;
    for (int row = 0; row < rows; ++row)
        sum += a[row * cols + col] * x[row];
    y[col] = sum;
}

int main(int argc, char **argv) {
    const int rows = isFullSize(argc, argv) ? 4096 : 100;
    const int cols = isFullSize(argc, argv) ? 16384 : 300;
    const std::vector<float> a = samples(size_t(rows) * cols), x = samples(rows);
    std::vector<float> y(cols);
    float *d_a, *d_x, *d_y;
    CHECK(cudaMalloc(&d_a, a.size() * sizeof(float)));
    CHECK(cudaMalloc(&d_x, rows * sizeof(float)));
    CHECK(cudaMalloc(&d_y, cols * sizeof(float)));
    CHECK(cudaMemcpy(d_a, a.data(), a.size() * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_x, x.data(), rows * sizeof(float), cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        columnDot<<<(cols + BLOCK - 1) / BLOCK, BLOCK>>>(d_a, d_x, d_y, rows, cols);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(y.data(), d_y, cols * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_a));
    CHECK(cudaFree(d_x));
    CHECK(cudaFree(d_y));

    double last = 0;
    for (int row = 0; row < rows; ++row)
        last += a[size_t(row) * cols + cols - 1] * x[row];
    return finish(isClose(y.back(), last));
}
