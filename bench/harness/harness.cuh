// Data and timing for the programs of bench/libraries.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call)                                                      \
    do {                                                                 \
        const int error = (call);                                        \
        if (error != 0) {                                                \
            fprintf(stderr, "error %d at %s:%d\n", error, __FILE__, __LINE__); \
            exit(1);                                                     \
        }                                                                \
    } while (0)

inline int sizeArgument(int argc, char **argv, int position) {
    const int size = position < argc ? atoi(argv[position]) : 0;
    if (size <= 0) {
        fprintf(stderr, "usage: %s SIZE... [--time]\n", argv[0]);
        exit(2);
    }
    return size;
}

// Values from 0 to 1. Copies repeat a short run of them, so that no kernel but the program's own
// runs; its length is a prime, so that rows differ.
inline void fill(float *values, size_t count, unsigned seed) {
    std::vector<float> run(std::min<size_t>(count, 262139));
    for (float &value : run) {
        seed = seed * 1664525u + 1013904223u;
        value = (seed >> 8) / 16777216.0f;
    }
    CHECK(cudaMemcpy(values, run.data(), run.size() * sizeof(float), cudaMemcpyHostToDevice));
    for (size_t done = run.size(); done < count; done *= 2)
        CHECK(cudaMemcpy(values + done, values, std::min(done, count - done) * sizeof(float),
                         cudaMemcpyDeviceToDevice));
}

struct Fingerprint {
    unsigned long long digest;
    double sum;
    double weightedSum;
};

template <typename T> __global__ void takeFingerprint(const T *values, size_t count, Fingerprint *total) {
    Fingerprint own{};
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        own.digest += reinterpret_cast<const unsigned *>(values)[i] * (i * 0x9e3779b97f4a7c15ull | 1);
        own.sum += values[i];
        own.weightedSum += values[i] * double(1 + i % 7);
    }
    atomicAdd(&total->digest, own.digest);
    atomicAdd(&total->sum, own.sum);
    atomicAdd(&total->weightedSum, own.weightedSum);
}

// Reading leaves the cache full of clean lines, which cost the next kernel no write-backs.
template <typename T> __global__ void flushCache(T *zeros) {
    if (zeros[blockIdx.x * blockDim.x + threadIdx.x] != 0)
        *zeros = 1;
}

// for (Runs runs(argc, argv, result, count); runs.next();) launch(result);
//
// The body runs once. If the last argument is --time, it runs eleven more times with the L2 cache
// flushed, and the median in microseconds is printed with the first result's fingerprint.
template <typename T> class Runs {
public:
    Runs(int argc, char **argv, T *result, size_t count)
        : timed(strcmp(argv[argc - 1], "--time") == 0), result(result), count(count) {
        CHECK(cudaMemset(result, 0, count * sizeof(T)));
    }

    bool next() {
        if (started++ == 0)
            return true;
        CHECK(cudaGetLastError());
        if (!timed) {
            std::vector<T> head(std::min<size_t>(count, 1 << 20));
            CHECK(cudaMemcpy(head.data(), result, head.size() * sizeof(T), cudaMemcpyDeviceToHost));
            return false;
        }
        if (started == 2)
            prepareTiming();
        else
            stopTimer();
        if (times.size() == kTimedRuns) {
            std::sort(times.begin(), times.end());
            printf("%.2f %llx %.10e %.10e\n", times[kTimedRuns / 2] * 1e3, fingerprint.digest,
                   fingerprint.sum, fingerprint.weightedSum);
            return false;
        }
        flushCache<<<kFlushWords / 256, 256>>>(zeros);
        CHECK(cudaEventRecord(start));
        return true;
    }

private:
    static constexpr size_t kTimedRuns = 11;
    static constexpr size_t kFlushWords = 1 << 25;

    void prepareTiming() {
        Fingerprint *total;
        CHECK(cudaMalloc(&total, sizeof(Fingerprint)));
        CHECK(cudaMemset(total, 0, sizeof(Fingerprint)));
        takeFingerprint<<<256, 256>>>(result, count, total);
        CHECK(cudaMemcpy(&fingerprint, total, sizeof(Fingerprint), cudaMemcpyDeviceToHost));
        CHECK(cudaMalloc(&zeros, kFlushWords * sizeof(int)));
        CHECK(cudaMemset(zeros, 0, kFlushWords * sizeof(int)));
        CHECK(cudaEventCreate(&start));
        CHECK(cudaEventCreate(&stop));
    }

    void stopTimer() {
        CHECK(cudaEventRecord(stop));
        CHECK(cudaEventSynchronize(stop));
        CHECK(cudaEventElapsedTime(&times.emplace_back(), start, stop));
    }

    bool timed;
    T *result;
    size_t count;
    int started = 0;
    Fingerprint fingerprint{};
    int *zeros = nullptr;
    cudaEvent_t start = nullptr;
    cudaEvent_t stop = nullptr;
    std::vector<float> times;
};
