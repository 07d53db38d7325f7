// Variables in every space, calls, and printf. The test matches the printed line.
#include "Check.cuh"

#include <cassert>

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int counter = 5;
__device__ int *counterAddress = &counter;
__managed__ int shared = 7;

struct Shape {
  __device__ virtual int area() const = 0;
};
struct Square : Shape {
  int side;
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
};
struct Point : Shape {
  __device__ int area() const override { return 0; }
};
struct Table {
  char tag;
  double values[4];
};

__device__ __noinline__ int areaOf(const Shape &shape) { return shape.area(); }
__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ Table doubled(Table table, int index) {
  table.values[index] *= 2;
  return table;
}

__global__ void calls(Table table) {
  const int id = threadIdx.x;
  const Square square(id);
  const Point point;
  CHECK(areaOf(id % 2 ? static_cast<const Shape &>(square) : point) == id % 2 * id * id);
  CHECK(fibonacci(id + 2) == fibonacci(id + 1) + fibonacci(id) && fibonacci(10) == 55);
  CHECK(doubled(table, id % 4).values[id % 4] == 2 * (id % 4) && table.tag == 'x');
  int *heap = new int(id);
  assert(*heap == id);
  delete heap;
}

__global__ void variables() {
  extern __shared__ int dynamic[];
  __shared__ int fixed[4];
  const int id = threadIdx.x;
  dynamic[id] = weights[id];
  fixed[id] = 100;
  __syncthreads();
  atomicAdd(counterAddress, dynamic[3 - id] + fixed[3 - id] + shared);
}

__global__ void print(long long big) {
  printf("%d|%5.2f|%s|%llx|%c|%*d|100%%\n", -3, 1.5, "text", big, 'c', 3, 7);
}

int main() {
  calls<<<1, 8>>>({'x', {0, 1, 2, 3}});
  const int weight = 14;
  cudaMemcpyToSymbol(weights, &weight, sizeof weight, 3 * sizeof weight);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  ++shared;
  variables<<<1, 4, 4 * sizeof(int)>>>();
  int total = 0;
  cudaMemcpyFromSymbol(&total, counter, sizeof total);
  CHECK(total == 5 + 20 + 400 + 32);
  print<<<1, 1>>>(0x123456789a);
  return finish();
}
