// Its kernel depends on its place in the grid, on a constant and on a variable. Arguments: width, factor.
#include <stdio.h>
#include <stdlib.h>

__constant__ int unused[5], weights[2];
__device__ int total;

__global__ void mix(int width, int height, float factor, const int* in, float* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  out[y * width + x] =
      factor * in[y * width + x] * weights[y % 2] + blockIdx.x + 10 * threadIdx.y + gridDim.y;
  if (x == y) atomicAdd(&total, 1);
}

int main(int count, char** arguments) {
  const int width = count > 1 ? atoi(arguments[1]) : 70, height = 45, chosen[] = {3, 5};
  int *in, diagonal;
  float* out;
  cudaMallocManaged(&in, width * height * sizeof(int));
  cudaMallocManaged(&out, width * height * sizeof(float));
  for (int i = 0; i < width * height; ++i) in[i] = i % 17;
  cudaMemcpyToSymbol(weights, chosen, sizeof chosen);
  mix<<<dim3(5, 9), dim3(16, 5)>>>(width, height, count > 2 ? atof(arguments[2]) : 2, in, out);
  cudaMemcpyFromSymbol(&diagonal, total, sizeof diagonal);
  double sum = 0;
  for (int i = 0; i < width * height; ++i) sum += out[i] * (i % 13);
  printf("%.0f %d\n", sum, diagonal);
}
