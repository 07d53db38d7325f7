#pragma once

#include "tests/support/Folder.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace cuopt::test {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

/// A program with a tree that warp-reduce rewrites. It takes the number of blocks as an argument.
inline const std::string kKernel = R"(__global__ void blockSum(const float *in, float *out) {
    __shared__ float s[64];
    const int t = threadIdx.x;
    s[t] = in[t] + t;
    __syncthreads();
    for (int d = 32; d > 0; d /= 2) {
        if (t < d)
            s[t] += s[t + d];
        __syncthreads();
    }
    if (t == 0)
        out[0] = s[0];
}
)";

inline const std::string kMain = R"(#include <cstdio>
#include <cstdlib>
int main(int argc, char **argv) {
    float *in, *out, sum = 0;
    cudaMalloc(&in, 256);
    cudaMalloc(&out, 4);
    cudaMemset(in, 0, 256);
    if (const int blocks = argc > 1 ? atoi(argv[1]) : 1)
        blockSum<<<blocks, 64>>>(in, out);
    cudaMemcpy(&sum, out, 4, cudaMemcpyDeviceToHost);
    fclose(fopen("left-by-the-program", "w"));
    puts(sum == 2016 ? "PASS" : "FAIL");
}
)";

class Cli : public testing::Test {
protected:
  /// Runs the tool, expects exit status 0, and returns its report.
  json report(const std::string &arguments) {
    outcome = folder.shell("cuopt-rewrite --report=../report.json " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    return json::parse(folder.read("../report.json"));
  }

  Folder folder;
  Outcome outcome;
};

} // namespace cuopt::test
