// SPDX-License-Identifier: Apache-2.0
// pobi-family: reduction
// pobi-launch: <<<4, 32>>>([4 * 75], [4], 75)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// One warp takes a row. The first of equal values wins.
__global__ void argmax(const DTYPE* x, int* indices, int width) {
  float best = -INFINITY;
  int place = 0;
  for (int j = threadIdx.x; j < width; j += 32) {
    float value = float(x[blockIdx.x * width + j]);
    if (value > best) best = value, place = j;
  }
  for (int offset = 16; offset > 0; offset /= 2) {
    float other = __shfl_xor_sync(0xffffffff, best, offset);
    int other_place = __shfl_xor_sync(0xffffffff, place, offset);
    if (other > best || (other == best && other_place < place)) best = other, place = other_place;
  }
  if (threadIdx.x == 0) indices[blockIdx.x] = place;
}
