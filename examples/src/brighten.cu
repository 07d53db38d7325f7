// Scales an image. The block's x picks the row, so neighbouring threads are a whole row apart.
#include "common.h"

__global__ void brighten(const float *in, float *out, int rows, int cols, float gain) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && col < cols)
        out[row * cols + col] = gain * in[row * cols + col];
}

int main(int argc, char **argv) {
    const int rows = isFullSize(argc, argv) ? 8192 : 70;
    const int cols = isFullSize(argc, argv) ? 8192 : 150;
    const std::vector<float> in = samples(size_t(rows) * cols);
    std::vector<float> out(in.size());
    const size_t bytes = in.size() * sizeof(float);
    float *d_in, *d_out;
    CHECK(cudaMalloc(&d_in, bytes));
    CHECK(cudaMalloc(&d_out, bytes));
    CHECK(cudaMemcpy(d_in, in.data(), bytes, cudaMemcpyHostToDevice));
    const dim3 grid((rows + 31) / 32, (cols + 31) / 32);
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        brighten<<<grid, dim3(32, 32)>>>(d_in, d_out, rows, cols, 1.5f);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_in));
    CHECK(cudaFree(d_out));

    bool passed = true;
    for (size_t i = 0; i < in.size(); ++i)
        passed &= out[i] == 1.5f * in[i];
    return finish(passed);
}
