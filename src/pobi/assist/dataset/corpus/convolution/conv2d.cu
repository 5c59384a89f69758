// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<(1, 1, 3), (8, 8)>>>([2 * 11 * 11], [3 * 2 * 3 * 3], [3], [3 * 6 * 6], 2, 11, 6, 3, 2, 1)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// On one square CHW image. The grid's depth is the output channel.
__global__ void conv2d(const DTYPE* image, const DTYPE* filters, const float* bias, DTYPE* out, int channels,
                       int side, int out_side, int size, int stride, int pad) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out_side || y >= out_side) return;
  float sum = bias[blockIdx.z];
  for (int c = 0; c < channels; c++) {
    const DTYPE* filter = filters + (blockIdx.z * channels + c) * size * size;
    for (int i = 0; i < size; i++) {
      for (int j = 0; j < size; j++) {
        int row = y * stride - pad + i, column = x * stride - pad + j;
        if (row < 0 || row >= side || column < 0 || column >= side) continue;
        sum += float(image[(c * side + row) * side + column]) * float(filter[i * size + j]);
      }
    }
  }
  out[(blockIdx.z * out_side + y) * out_side + x] = DTYPE(sum);
}
