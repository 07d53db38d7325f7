// Doubles a square matrix, with x running over its rows.
#include <harness.cuh>

__global__ void scale(const float *in, float *out, int n) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n)
        out[row * n + column] = 2 * in[row * n + column];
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
        scale<<<grid, block>>>(in, out, n);
}
