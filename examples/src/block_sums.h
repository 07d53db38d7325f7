#pragma once

#include "common.h"

// Checks a kernel that sums each run of `block` values. `launch` gets the device's input and
// output, and the number of blocks.
template <typename Launch>
int checkBlockSums(int count, int block, Launch launch) {
    const std::vector<float> in = samples(count);
    std::vector<float> out(count / block);
    float *d_in, *d_out;
    CHECK(cudaMalloc(&d_in, count * sizeof(float)));
    CHECK(cudaMalloc(&d_out, out.size() * sizeof(float)));
    CHECK(cudaMemcpy(d_in, in.data(), count * sizeof(float), cudaMemcpyHostToDevice));
    for (int repeat = 0; repeat < kRepeats; ++repeat)
        launch(d_in, d_out, count / block);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(out.data(), d_out, out.size() * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_in));
    CHECK(cudaFree(d_out));

    double last = 0;
    for (int i = count - block; i < count; ++i)
        last += in[i];
    return finish(isClose(out.back(), last));
}
