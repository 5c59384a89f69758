// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<2, 32>>>([2 * 100] -5..5, 100)

#include <cuda_fp16.h>

// SiLU in place, on pairs of halves.
__global__ void silu(half2* x, int pairs) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pairs; i += gridDim.x * blockDim.x) {
    float2 v = __half22float2(x[i]);
    x[i] = __floats2half2_rn(v.x / (1.0f + expf(-v.x)), v.y / (1.0f + expf(-v.y)));
  }
}
