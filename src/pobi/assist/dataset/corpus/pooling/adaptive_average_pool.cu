// SPDX-License-Identifier: Apache-2.0
// pobi-family: pooling
// pobi-launch: <<<2, (6, 6)>>>([2 * 13 * 15], [2 * 6 * 6], 13, 15)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// The block has the shape of the output plane.
__global__ void adaptive_average_pool(const DTYPE* x, DTYPE* y, int height, int width) {
  int rows = blockDim.y, columns = blockDim.x, r = threadIdx.y, c = threadIdx.x;
  int top = r * height / rows, bottom = ((r + 1) * height + rows - 1) / rows;
  int left = c * width / columns, right = ((c + 1) * width + columns - 1) / columns;
  float sum = 0.0f;
  for (int i = top; i < bottom; i++) {
    for (int j = left; j < right; j++) sum += float(x[(blockIdx.x * height + i) * width + j]);
  }
  y[(blockIdx.x * rows + r) * columns + c] = DTYPE(sum / ((bottom - top) * (right - left)));
}
