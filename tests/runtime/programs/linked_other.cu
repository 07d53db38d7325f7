__device__ int scale = 10;

__device__ int scaled(int value) { return value * scale; }

static __global__ void mark(int *out) { out[1] = -1; }

void launchOther(int *out) { mark<<<1, 1>>>(out); }
