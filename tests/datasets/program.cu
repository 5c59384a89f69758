// A program as a user has it: no annotations, a template, a header's worth of host code and a library call.
#include <cublas_v2.h>

#include <cstdio>
#include <vector>

#define CHECK(call) \
  if (call) return 1

__constant__ float offset;

template <class T>
__device__ T squared(T x) {
  return x * x;
}

// Squares each element.
template <class T>
static __global__ void square(const T* x, T* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = squared(x[i]);
}

__global__ void shift(float* x) { x[threadIdx.x] += offset; }

__global__ void unused(float* x) { *x = 0; }

void report(float value) { std::printf("%f\n", value); }

int main() {
  const int n = 40000;
  std::vector<float> values(n);
  for (int i = 0; i < n; i++) values[i] = 1.0f / (i + 1);
  float *x, *y, two = 2;
  CHECK(cudaMalloc(&x, 4 * n) || cudaMalloc(&y, 4 * n));
  cudaMemcpy(x, values.data(), 4 * n, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(offset, &two, 4);
  square<<<(n + 63) / 64, 64>>>(x, y, n);
  shift<<<1, 32>>>(y);
  cublasHandle_t handle;
  cublasCreate(&handle);
  for (int round = 0; round < 3; round++) cublasSaxpy(handle, 100, &two, x, 1, y, 1);
  cudaMemcpy(&two, y, 4, cudaMemcpyDeviceToHost);
  report(two);
}
