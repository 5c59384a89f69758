// SPDX-License-Identifier: Apache-2.0
// pobi-family: sparse
// pobi-launch: <<<1, 32>>>([21] 0..90 sorted, [90] 0..24, [90], [25], [20], 20)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__global__ void csr_matvec(const int* offsets, const int* columns, const DTYPE* values, const float* x,
                           float* y, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int i = offsets[row]; i < offsets[row + 1]; i++) sum += float(values[i]) * x[columns[i]];
  y[row] = sum;
}
