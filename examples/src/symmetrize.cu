// Adds each matrix of a batch to its transpose, reading a shared tile by columns.
#include "common.h"

constexpr int kSide = 32;
constexpr int kRowsAtOnce = 8;

__global__ void symmetrize(const float *in, float *out) {
    __shared__ float tile[kSide][kSide];
    const size_t first = size_t(blockIdx.x) * kSide * kSide;
    for (int row = threadIdx.y; row < kSide; row += kRowsAtOnce)
        tile[row][threadIdx.x] = in[first + row * kSide + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < kSide; row += kRowsAtOnce)
        out[first + row * kSide + threadIdx.x] = tile[row][threadIdx.x] + tile[threadIdx.x][row];
}

int main(int argc, char **argv) {
    const int matrices = isFullSize(argc, argv) ? 1 << 16 : 37;
    const std::vector<float> in = samples(size_t(matrices) * kSide * kSide);
    std::vector<float> out(in.size());
    const size_t bytes = in.size() * sizeof(float);
    float *d_in, *d_out;
    CHECK(cudaMalloc(&d_in, bytes));
    CHECK(cudaMalloc(&d_out, bytes));
    CHECK(cudaMemcpy(d_in, in.data(), bytes, cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        symmetrize<<<matrices, dim3(kSide, kRowsAtOnce)>>>(d_in, d_out);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_in));
    CHECK(cudaFree(d_out));

    const size_t last = in.size() - kSide * kSide;
    return finish(isClose(out[last + 1], in[last + 1] + in[last + kSide]));
}
