// What the libraries take for the work of the programs in bench/naive, on the same data.
// Usage: references SIZE [COLUMNS] reduce|gemv|gemm|copy --time
#include <harness.cuh>

#include <cub/device/device_reduce.cuh>
#include <cublas_v2.h>
#include <string>

static float *filled(size_t count, unsigned seed) {
    float *values;
    CHECK(cudaMalloc(&values, count * sizeof(float)));
    fill(values, count, seed);
    return values;
}

int main(int argc, char **argv) {
    const size_t n = sizeArgument(argc, argv, 1);
    const std::string job = argv[argc - 2];
    const float one = 1, zero = 0;
    cublasHandle_t blas = nullptr;
    if (job == "gemv" || job == "gemm")
        CHECK(cublasCreate(&blas));

    if (job == "reduce") {
        float *in = filled(n, 1), *out = filled(1, 0);
        size_t bytes = 0;
        CHECK(cub::DeviceReduce::Sum(nullptr, bytes, in, out, int(n)));
        float *scratch = filled(bytes, 0);
        for (Runs runs(argc, argv, out, 1); runs.next();)
            CHECK(cub::DeviceReduce::Sum(scratch, bytes, in, out, int(n)));
    } else if (job == "gemv") {
        const int columns = sizeArgument(argc, argv, 2);
        float *a = filled(n * columns, 1), *x = filled(columns, 2), *y = filled(n, 0);
        for (Runs runs(argc, argv, y, n); runs.next();)
            CHECK(cublasSgemv(blas, CUBLAS_OP_T, columns, n, &one, a, columns, x, 1, &zero, y, 1));
    } else if (job == "gemm") {
        float *a = filled(n * n, 1), *b = filled(n * n, 2), *c = filled(n * n, 0);
        for (Runs runs(argc, argv, c, n * n); runs.next();)
            CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n));
    } else if (job == "copy") {
        float *in = filled(n * n, 1), *out = filled(n * n, 0);
        for (Runs runs(argc, argv, out, n * n); runs.next();)
            CHECK(cudaMemcpyAsync(out, in, n * n * sizeof(float), cudaMemcpyDeviceToDevice));
    } else {
        fprintf(stderr, "unknown job '%s'\n", job.c_str());
        return 2;
    }
}
