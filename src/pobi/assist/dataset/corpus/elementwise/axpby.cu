// SPDX-License-Identifier: Apache-2.0
// pobi-family: elementwise
// pobi-launch: <<<2, 64>>>(200, 1.5, [200], -0.5, [200])
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__global__ void axpby(int n, float a, const DTYPE* x, float b, DTYPE* y) {
  int stride = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    y[i] = DTYPE(a * float(x[i]) + b * float(y[i]));
  }
}
