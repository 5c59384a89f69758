// SPDX-License-Identifier: Apache-2.0
// pobi-family: reduction
// pobi-launch: <<<2, (16, 4)>>>([19 * 27], [27], 19, 27)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// The gradient of a bias. Blocks are 16 by 4.
__global__ void column_sum(const DTYPE* x, float* sums, int rows, int columns) {
  __shared__ float partial[4][16];
  int column = blockIdx.x * 16 + threadIdx.x;
  float sum = 0.0f;
  if (column < columns) {
    for (int row = threadIdx.y; row < rows; row += 4) sum += float(x[row * columns + column]);
  }
  partial[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y == 0 && column < columns) {
    for (int k = 1; k < 4; k++) sum += partial[k][threadIdx.x];
    sums[column] = sum;
  }
}
