// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<3, 64>>>([150] -4..4, [150], 150)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// GELU, by the approximation with tanh.
__global__ void gelu(const DTYPE* x, DTYPE* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float v = float(x[i]);
    float inner = 0.7978845608f * (v + 0.044715f * v * v * v);
    y[i] = DTYPE(0.5f * v * (1.0f + tanhf(inner)));
  }
}
