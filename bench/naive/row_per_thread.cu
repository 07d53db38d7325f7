// Multiplies a matrix by a vector, with a thread for each row and the sum in memory.
#include <harness.cuh>

__global__ void multiply(int rows, int columns, float *a, float *x, float *y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows) {
        y[i] = 0;
        for (int j = 0; j < columns; j++)
            y[i] += a[i * columns + j] * x[j];
    }
}

int main(int argc, char **argv) {
    const int rows = sizeArgument(argc, argv, 1);
    const int columns = sizeArgument(argc, argv, 2);
    float *a, *x, *y;
    CHECK(cudaMalloc(&a, size_t(rows) * columns * sizeof(float)));
    CHECK(cudaMalloc(&x, columns * sizeof(float)));
    CHECK(cudaMalloc(&y, rows * sizeof(float)));
    fill(a, size_t(rows) * columns, 1);
    fill(x, columns, 2);
    for (Runs runs(argc, argv, y, rows); runs.next();)
        multiply<<<(rows + 255) / 256, 256>>>(rows, columns, a, x, y);
}
