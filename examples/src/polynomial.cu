// Evaluates a long polynomial at many points. Fully unrolled, the loop makes the compiler hold
// every coefficient in a register of every thread, and they do not fit.
#include "common.h"

constexpr int kTerms = 768;

__global__ void polynomial(const float *__restrict__ coefficients, const float *__restrict__ x,
                           float *__restrict__ y, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        float sum = 0;
#pragma unroll
        for (int k = 0; k < kTerms; ++k)
            sum = sum * x[i] + coefficients[k];
        y[i] = sum;
    }
}

int main(int argc, char **argv) {
    const int count = isFullSize(argc, argv) ? 1 << 22 : 1000;
    const std::vector<float> coefficients = samples(kTerms), x = samples(count);
    std::vector<float> y(count);
    float *d_coefficients, *d_x, *d_y;
    CHECK(cudaMalloc(&d_coefficients, kTerms * sizeof(float)));
    CHECK(cudaMalloc(&d_x, count * sizeof(float)));
    CHECK(cudaMalloc(&d_y, count * sizeof(float)));
    CHECK(cudaMemcpy(d_coefficients, coefficients.data(), kTerms * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d_x, x.data(), count * sizeof(float), cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        polynomial<<<count / 1024 + 1, 256>>>(d_coefficients, d_x, d_y, count);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(y.data(), d_y, count * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_coefficients));
    CHECK(cudaFree(d_x));
    CHECK(cudaFree(d_y));

    double last = 0;
    for (const float coefficient : coefficients)
        last = last * x.back() + coefficient;
    return finish(isClose(y.back(), last));
}
