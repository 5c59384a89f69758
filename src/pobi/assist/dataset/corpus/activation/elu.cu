// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<2, 64>>>([100] -4..4, [100], 1.6733, 1.0507, 100)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// ELU with a scale, which also gives SELU.
__global__ void elu(const DTYPE* x, DTYPE* y, float alpha, float scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v = float(x[i]);
  y[i] = DTYPE(scale * (v > 0.0f ? v : alpha * expm1f(v)));
}
