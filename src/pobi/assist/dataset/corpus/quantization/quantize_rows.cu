// SPDX-License-Identifier: Apache-2.0
// pobi-family: quantization
// pobi-launch: <<<3, 32>>>([3 * 50] -4..4, [3 * 50], [3], 50)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// To 8 bits, with a scale for each row. One warp takes a row.
__global__ void quantize_rows(const DTYPE* x, signed char* q, float* scales, int width) {
  int start = blockIdx.x * width;
  float largest = 1e-8f;
  for (int j = threadIdx.x; j < width; j += 32) largest = fmaxf(largest, fabsf(float(x[start + j])));
  for (int mask = 16; mask > 0; mask /= 2)
    largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, mask));
  float scale = largest / 127.0f;
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
  for (int j = threadIdx.x; j < width; j += 32)
    q[start + j] = (signed char)rintf(float(x[start + j]) / scale);
}
