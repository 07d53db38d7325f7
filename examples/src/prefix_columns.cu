// Writes the prefix sums of each column. For all the compiler knows, a store changes the next load.
#include "common.h"

__global__ void prefixColumns(float *in, float *out, int rows, int cols) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= cols)
        return;
    float total = 0;
    for (int row = 0; row < rows; ++row) {
        total += in[row * cols + col];
        out[row * cols + col] = total;
    }
}

int main(int argc, char **argv) {
    const int rows = isFullSize(argc, argv) ? 4096 : 100;
    const int cols = isFullSize(argc, argv) ? 16384 : 1000;
    const std::vector<float> in = samples(size_t(rows) * cols);
    std::vector<float> out(in.size());
    const size_t bytes = in.size() * sizeof(float);
    float *d_in, *d_out;
    CHECK(cudaMalloc(&d_in, bytes));
    CHECK(cudaMalloc(&d_out, bytes));
    CHECK(cudaMemcpy(d_in, in.data(), bytes, cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        prefixColumns<<<(cols + 127) / 128, 128>>>(d_in, d_out, rows, cols);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_in));
    CHECK(cudaFree(d_out));

    double last = 0;
    for (int row = 0; row < rows; ++row)
        last += in[size_t(row) * cols + cols - 1];
    return finish(isClose(out.back(), last));
}
