// Multiplies a matrix by a vector, with one thread for each row.
#include "common.h"

__global__ void matvec(const float *a, const float *x, float *y, int rows, int cols) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    float sum = 0;
    for (int col = 0; col < cols; ++col)
        sum += a[row * cols + col] * x[col];
    y[row] = sum;
}

int main(int argc, char **argv) {
    const int rows = isFullSize(argc, argv) ? 1 << 20 : 1000;
    const int cols = isFullSize(argc, argv) ? 128 : 100;
    const std::vector<float> a = samples(size_t(rows) * cols), x = samples(cols);
    std::vector<float> y(rows);
    float *d_a, *d_x, *d_y;
    CHECK(cudaMalloc(&d_a, a.size() * sizeof(float)));
    CHECK(cudaMalloc(&d_x, cols * sizeof(float)));
    CHECK(cudaMalloc(&d_y, rows * sizeof(float)));
    CHECK(cudaMemcpy(d_a, a.data(), a.size() * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_x, x.data(), cols * sizeof(float), cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        matvec<<<(rows + 255) / 256, 256>>>(d_a, d_x, d_y, rows, cols);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(y.data(), d_y, rows * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_a));
    CHECK(cudaFree(d_x));
    CHECK(cudaFree(d_y));

    double last = 0;
    for (int col = 0; col < cols; ++col)
        last += a[size_t(rows - 1) * cols + col] * x[col];
    return finish(isClose(y.back(), last));
}
