// SPDX-License-Identifier: Apache-2.0
// pobi-family: elementwise
// pobi-launch: <<<(2, 2), (16, 4)>>>([7 * 27], [27], [7 * 27], 7, 27)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Adds a bias for each column, and a residual.
__global__ void add_bias(DTYPE* x, const DTYPE* bias, const DTYPE* residual, int rows, int columns) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns) {
    int i = row * columns + column;
    x[i] = DTYPE(float(x[i]) + float(bias[column]) + float(residual[i]));
  }
}
