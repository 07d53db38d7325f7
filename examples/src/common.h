#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call)                                                        \
    do {                                                                   \
        const cudaError_t error = (call);                                  \
        if (error != cudaSuccess) {                                        \
            printf("FAIL %s, line %d\n", cudaGetErrorString(error), __LINE__); \
            exit(1);                                                       \
        }                                                                  \
    } while (0)

constexpr int kRepeats = 4;

inline bool isFullSize(int argc, char **argv) { return argc > 1 && strcmp(argv[1], "full") == 0; }

// Values from 0 to 1 that look random and are the same in every run.
inline std::vector<float> samples(size_t count) {
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i)
        values[i] = (unsigned(i * 2654435761u) >> 8) / 16777216.0f;
    return values;
}

inline bool isClose(double actual, double expected) {
    return std::fabs(actual - expected) <= 1e-3 * (std::fabs(expected) + 1);
}

inline int finish(bool passed) {
    puts(passed ? "PASS" : "FAIL");
    return passed ? 0 : 1;
}
