// SPDX-License-Identifier: Apache-2.0
// pobi-family: pooling
// pobi-launch: <<<2, (8, 4)>>>([2 * 9 * 13], [2 * 4 * 6], [2 * 4 * 6], 9, 13, 3, 2)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// One block takes a plane, and notes where each maximum was.
__global__ void max_pool2d(const DTYPE* x, DTYPE* y, int* places, int height, int width, int size,
                           int stride) {
  int out_height = (height - size) / stride + 1, out_width = (width - size) / stride + 1;
  int row = threadIdx.y, column = threadIdx.x;
  if (row >= out_height || column >= out_width) return;
  const DTYPE* plane = x + blockIdx.x * height * width;
  int corner = row * stride * width + column * stride, best = corner;
  for (int i = 0; i < size; i++) {
    for (int j = 0; j < size; j++) {
      if (float(plane[corner + i * width + j]) > float(plane[best])) best = corner + i * width + j;
    }
  }
  int out = (blockIdx.x * out_height + row) * out_width + column;
  y[out] = plane[best];
  places[out] = best;
}
