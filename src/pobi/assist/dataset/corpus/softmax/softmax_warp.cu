// SPDX-License-Identifier: Apache-2.0
// pobi-family: softmax
// pobi-launch: <<<2, (32, 2)>>>([4 * 70] -5..5, [4 * 70], 70)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// One warp takes a row.
__global__ void softmax_warp(const DTYPE* x, DTYPE* y, int width) {
  int start = (blockIdx.x * blockDim.y + threadIdx.y) * width;
  float top = -INFINITY, sum = 0.0f;
  for (int j = threadIdx.x; j < width; j += 32) top = fmaxf(top, float(x[start + j]));
  for (int mask = 16; mask > 0; mask /= 2) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, mask));
  for (int j = threadIdx.x; j < width; j += 32) sum += expf(float(x[start + j]) - top);
  for (int mask = 16; mask > 0; mask /= 2) sum += __shfl_xor_sync(0xffffffff, sum, mask);
  for (int j = threadIdx.x; j < width; j += 32) y[start + j] = DTYPE(expf(float(x[start + j]) - top) / sum);
}
