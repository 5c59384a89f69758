// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<2, 64>>>([300], [300], [300], 0.1, 300)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__global__ void leaky_relu_backward(const DTYPE* x, const DTYPE* dy, DTYPE* dx, float slope, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float gradient = float(dy[i]);
    dx[i] = DTYPE(float(x[i]) > 0.0f ? gradient : gradient * slope);
  }
}
