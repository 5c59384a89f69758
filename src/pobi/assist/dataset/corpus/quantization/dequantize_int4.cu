// SPDX-License-Identifier: Apache-2.0
// pobi-family: quantization
// pobi-launch: <<<2, 64>>>([96] 0..255, [6] 0.01..0.2, [6] -1..0, [192], 96)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Each byte has two weights, and each 32 weights have a scale and a minimum.
__global__ void dequantize_int4(const unsigned char* packed, const float* scales, const float* minima,
                                DTYPE* out, int bytes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= bytes) return;
  float scale = scales[i / 16], minimum = minima[i / 16];
  out[2 * i] = DTYPE((packed[i] & 15) * scale + minimum);
  out[2 * i + 1] = DTYPE((packed[i] >> 4) * scale + minimum);
}
