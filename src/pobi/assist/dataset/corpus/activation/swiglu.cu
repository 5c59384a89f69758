// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<4, 32>>>([4 * 2 * 50] -3..3, [4 * 50], 50)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Each row holds the gate and then the value. One block takes a row.
__global__ void swiglu(const DTYPE* x, DTYPE* y, int width) {
  const DTYPE* row = x + blockIdx.x * 2 * width;
  for (int j = threadIdx.x; j < width; j += blockDim.x) {
    float gate = float(row[j]);
    y[blockIdx.x * width + j] = DTYPE(gate / (1.0f + expf(-gate)) * float(row[width + j]));
  }
}
