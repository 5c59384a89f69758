// SPDX-License-Identifier: Apache-2.0
// pobi-family: gemm
// pobi-launch: <<<(5, 2), 32>>>([2 * 5 * 8], [2 * 40 * 8], [2 * 40], [2 * 5 * 40], 8, 40)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// A linear layer with ReLU, and other weights for each batch. The grid is rows by batches.
__global__ void batched_linear(const DTYPE* x, const DTYPE* weight, const DTYPE* bias, DTYPE* y, int inputs,
                               int outputs) {
  int batch = blockIdx.y, row = batch * gridDim.x + blockIdx.x;
  for (int o = threadIdx.x; o < outputs; o += blockDim.x) {
    const DTYPE* w = weight + (batch * outputs + o) * inputs;
    float sum = float(bias[batch * outputs + o]);
    for (int i = 0; i < inputs; i++) sum += float(x[row * inputs + i]) * float(w[i]);
    y[row * outputs + o] = DTYPE(fmaxf(sum, 0.0f));
  }
}
