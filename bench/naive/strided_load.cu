// Transposes a square matrix, reading down its columns.
#include <harness.cuh>

__global__ void transpose(const float *in, float *out, int n) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n)
        out[y * n + x] = in[x * n + y];
}

int main(int argc, char **argv) {
    const int n = sizeArgument(argc, argv, 1);
    const size_t count = size_t(n) * n;
    float *in, *out;
    CHECK(cudaMalloc(&in, count * sizeof(float)));
    CHECK(cudaMalloc(&out, count * sizeof(float)));
    fill(in, count, 1);
    const dim3 block(32, 32);
    const dim3 grid((n + 31) / 32, (n + 31) / 32);
    for (Runs runs(argc, argv, out, count); runs.next();)
        transpose<<<grid, block>>>(in, out, n);
}
