// SPDX-License-Identifier: Apache-2.0
// pobi-family: layout
// pobi-launch: <<<5, (8, 4)>>>([5 * 3 * 32], [3 * 32], [5 * 32], [5 * 32], [5 * 32])
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Splits a fused projection into heads, and adds its bias. One block takes a token, and is elements by heads.
__global__ void split_heads(const DTYPE* qkv, const float* bias, DTYPE* q, DTYPE* k, DTYPE* v) {
  int width = blockDim.x * blockDim.y, j = threadIdx.y * blockDim.x + threadIdx.x;
  const DTYPE* row = qkv + blockIdx.x * 3 * width;
  int out = (threadIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  q[out] = DTYPE(float(row[j]) + bias[j]);
  k[out] = DTYPE(float(row[width + j]) + bias[width + j]);
  v[out] = DTYPE(float(row[2 * width + j]) + bias[2 * width + j]);
}
