// The C and C++ libraries in device code, and the runtime's C++ forms.
#include <algorithm>
#include <array>
#include <cassert>
#include <complex>
#include <cstring>
#include <limits>
#include <memory>
#if __has_include(<nvfunctional>)
#include <nvfunctional>
#endif

#include "check.h"

struct Shape {
  __host__ __device__ virtual ~Shape() {}
  __host__ __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __host__ __device__ explicit Square(int length) : side(length) {}
  __host__ __device__ int area() const override { return side * side; }
};

__constant__ int weights[3];
__device__ int answers[8];

__host__ __device__ void compute(int n, const int* weights, int* out) {
  Shape* shape = new Square(n);
  out[0] = shape->area();
  delete shape;

  int* block = static_cast<int*>(malloc(n * sizeof(int)));
  assert(block != nullptr);
  memset(block, 1, n * sizeof(int));
  memcpy(block, weights, 2 * sizeof(int));
  out[1] = block[1] + block[n - 1];
  out[2] = *new (block) int(n + 1);
  free(block);

  std::array<int, 3> items = {n, weights[0], weights[2]};
  out[3] = std::max(items[0], std::min(items[1], items[2])) + std::numeric_limits<short>::max();
  for (int item : {n, 2 * n}) out[4] += item;

#if __has_include(<nvfunctional>)
  nvstd::function<int(int)> empty, scale = [n](int x) { return n * x; };
  nvstd::function<int(int)> copy = scale;
  out[5] = copy(6) + bool(empty);
#endif

#if defined(__POBI__) || !defined(__CUDA_ARCH__)
  std::complex<float> z(3 * n, 4 * n);
  out[6] = lroundf(std::abs(z * z / z));
#else
  out[6] = 5 * n;  // nvcc has no std::complex in device code
#endif
}

__global__ void on_device(long n) {
  compute(n, weights, answers);
  dim3 shape = blockDim;
  uint3 place = threadIdx;
  answers[7] = shape.x + place.x + warpSize;
  printf("device %d %.1f %s\n", int(n), 0.5f * n, "text");
}

int main() {
  const int given[3] = {11, 12, 13};
  int expected[8] = {}, got[8];
  compute(5, given, expected);
  expected[7] = 33;

  SUCCEEDS(cudaMemcpyToSymbol(weights, given, sizeof given));
  cudaLaunchConfig_t config = {};
  config.gridDim = config.blockDim = 1;
  SUCCEEDS(cudaLaunchKernelEx(&config, on_device, short(5)));
  SUCCEEDS(cudaMemcpyFromSymbol(got, answers, sizeof got));
  for (int i = 0; i < 8; i++) EXPECT_AT(i, got[i], expected[i]);

  int grid = 0, block = 0, resident = 0;
  cudaDeviceProp device;
  SUCCEEDS(cudaGetDeviceProperties(&device, 0));
  SUCCEEDS(cudaOccupancyMaxPotentialBlockSize(&grid, &block, on_device, 0, 256));
  SUCCEEDS(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, on_device, block, 0));
  EXPECT(block > 0 && block <= 256, true);
  EXPECT(grid, resident * device.multiProcessorCount);

  // free has a device overload, and this must still name one function.
  std::unique_ptr<void, decltype(&free)> owned(malloc(1), free);
  synchronize();
  return finish();
}
