// SPDX-License-Identifier: Apache-2.0
// pobi-family: recurrent
// pobi-launch: <<<3, 32>>>([3 * 4 * 28] -3..3, [3 * 28], [3 * 28], 28)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__device__ float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

// The gates are input, forget, candidate and output. One block takes a sample.
__global__ void lstm_cell(const DTYPE* gates, float* cell, DTYPE* hidden, int size) {
  for (int j = threadIdx.x; j < size; j += blockDim.x) {
    const DTYPE* g = gates + blockIdx.x * 4 * size + j;
    int i = blockIdx.x * size + j;
    cell[i] = sigmoid(float(g[size])) * cell[i] + sigmoid(float(g[0])) * tanhf(float(g[2 * size]));
    hidden[i] = DTYPE(sigmoid(float(g[3 * size])) * tanhf(cell[i]));
  }
}
