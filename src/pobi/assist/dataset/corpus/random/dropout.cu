// SPDX-License-Identifier: Apache-2.0
// pobi-family: random
// pobi-launch: <<<2, 64>>>([120], [120], [120] 0..1, 0.25, 12345, 120)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__device__ unsigned scramble(unsigned x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

__global__ void dropout(const DTYPE* x, DTYPE* y, unsigned char* mask, float rate, unsigned seed, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  bool is_kept = (scramble(seed + i) >> 8) * (1.0f / 16777216.0f) >= rate;
  mask[i] = is_kept;
  y[i] = DTYPE(is_kept ? float(x[i]) / (1.0f - rate) : 0.0f);
}
