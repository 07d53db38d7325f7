// y += a * x, with one thread for each element.
#include "common.h"

__global__ void saxpy(int n, float a, const float *x, float *y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}

int main(int argc, char **argv) {
    const int n = isFullSize(argc, argv) ? 1 << 26 : 10007;
    const std::vector<float> x = samples(n);
    std::vector<float> y(n);
    const size_t bytes = x.size() * sizeof(float);
    float *d_x, *d_y;
    CHECK(cudaMalloc(&d_x, bytes));
    CHECK(cudaMalloc(&d_y, bytes));
    CHECK(cudaMemcpy(d_x, x.data(), bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(d_y, 0, bytes));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        saxpy<<<(n + 255) / 256, 256>>>(n, 0.3f, d_x, d_y);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(y.data(), d_y, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_x));
    CHECK(cudaFree(d_y));

    bool passed = true;
    for (int i = 0; i < n; ++i)
        passed &= isClose(y[i], kRepeats * 0.3 * x[i]);
    return finish(passed);
}
