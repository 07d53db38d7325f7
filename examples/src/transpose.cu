// Transposes a matrix, reading along rows and writing down columns.
#include "common.h"

constexpr int kTile = 32;

__global__ void transpose(const float *in, float *out, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        out[x * height + y] = in[y * width + x];
}

int main(int argc, char **argv) {
    const int width = isFullSize(argc, argv) ? 8192 : 150;
    const int height = isFullSize(argc, argv) ? 8192 : 70;
    const std::vector<float> in = samples(size_t(width) * height);
    std::vector<float> out(in.size());
    const size_t bytes = in.size() * sizeof(float);
    float *d_in, *d_out;
    CHECK(cudaMalloc(&d_in, bytes));
    CHECK(cudaMalloc(&d_out, bytes));
    CHECK(cudaMemcpy(d_in, in.data(), bytes, cudaMemcpyHostToDevice));
    const dim3 block(kTile, kTile);
    const dim3 grid((width + kTile - 1) / kTile, (height + kTile - 1) / kTile);
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        transpose<<<grid, block>>>(d_in, d_out, width, height);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_in));
    CHECK(cudaFree(d_out));

    bool passed = true;
    for (int x = 0; x < width; ++x)
        passed &= out[size_t(x) * height + x % height] == in[size_t(x % height) * width + x];
    return finish(passed);
}
