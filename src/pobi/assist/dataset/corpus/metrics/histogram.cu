// SPDX-License-Identifier: Apache-2.0
// pobi-family: metrics
// pobi-launch: <<<2, 64>>>([300] -2.5..2.5, [BINS] 0, -2.0, 4.0, 300)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float
#define BINS 16

// Each block counts in shared memory first. Values outside the range are ignored.
__global__ void histogram(const DTYPE* x, unsigned* counts, float lowest, float bins_per_unit, int n) {
  __shared__ unsigned own[BINS];
  if (threadIdx.x < BINS) own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    int bin = (int)floorf((float(x[i]) - lowest) * bins_per_unit);
    if (bin >= 0 && bin < BINS) atomicAdd(&own[bin], 1u);
  }
  __syncthreads();
  if (threadIdx.x < BINS) atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}
