// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<(4, 3), 32>>>([5 * 6 * 20] -3..3, [9 * 20], [3 * 4 * 20], 20)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// 3 by 3 with ReLU6, on HWC with no padding. One block takes a pixel of the output.
__global__ void depthwise_conv(const DTYPE* image, const DTYPE* filters, DTYPE* out, int channels) {
  int x = blockIdx.x, y = blockIdx.y, width = gridDim.x + 2;
  for (int c = threadIdx.x; c < channels; c += blockDim.x) {
    float sum = 0.0f;
#pragma unroll
    for (int tap = 0; tap < 9; tap++) {
      int pixel = (y + tap / 3) * width + x + tap % 3;
      sum += float(image[pixel * channels + c]) * float(filters[tap * channels + c]);
    }
    out[(y * gridDim.x + x) * channels + c] = DTYPE(fminf(fmaxf(sum, 0.0f), 6.0f));
  }
}
