#include "scale.h"

static __global__ void scale(int* values) {
  values[threadIdx.x] = scaled(values[threadIdx.x]);
  if (threadIdx.x == 0) ++calls;
}

int scale_on_device(int* values, int count, int factor) {
  cudaMemcpyToSymbol(current_factor, &factor, sizeof factor);
  calls -= 100;
  scale<<<1, count>>>(values);
  return cudaDeviceSynchronize() == cudaSuccess ? calls : -1;
}
