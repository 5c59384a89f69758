// SPDX-License-Identifier: Apache-2.0
// pobi-family: preprocessing
// pobi-launch: <<<2, 64>>>([3 * 90] 0..255, [3] 0.4..0.5, [3] 0.2..0.3, [3 * 90], 90)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// From interleaved bytes to planes of standardised numbers.
__global__ void normalize_image(const unsigned char* pixels, const float* mean, const float* deviation,
                                DTYPE* planes, int area) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= area) return;
  for (int c = 0; c < 3; c++)
    planes[c * area + i] = DTYPE((pixels[3 * i + c] / 255.0f - mean[c]) / deviation[c]);
}
