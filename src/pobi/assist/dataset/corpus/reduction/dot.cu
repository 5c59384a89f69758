// SPDX-License-Identifier: Apache-2.0
// pobi-family: reduction
// pobi-launch: <<<2, 64>>>([300] 0..1, [300] -0.5..1, [1] 0, 300)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__global__ void dot(const DTYPE* a, const DTYPE* b, float* result, int n) {
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += float(a[i]) * float(b[i]);
  }
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}
