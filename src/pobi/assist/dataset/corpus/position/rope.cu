// SPDX-License-Identifier: Apache-2.0
// pobi-family: position
// pobi-launch: <<<5, (8, 4)>>>([5 * 4 * 16], [5] 0..20, 10000.0)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Rotates neighbouring pairs in place. One block takes a token, and is pairs by heads.
__global__ void rope(DTYPE* x, const int* positions, float base) {
  int pair = threadIdx.x, pairs = blockDim.x;
  float angle = positions[blockIdx.x] * powf(base, -(float)pair / pairs);
  float c = cosf(angle), s = sinf(angle);
  DTYPE* p = x + 2 * ((blockIdx.x * blockDim.y + threadIdx.y) * pairs + pair);
  float first = float(p[0]), second = float(p[1]);
  p[0] = DTYPE(first * c - second * s);
  p[1] = DTYPE(first * s + second * c);
}
