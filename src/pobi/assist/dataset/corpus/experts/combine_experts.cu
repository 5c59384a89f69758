// SPDX-License-Identifier: Apache-2.0
// pobi-family: experts
// pobi-launch: <<<5, 32>>>([10 * 36], [5 * 2] -1..9, [5 * 2] 0..1, [5 * 36], 2, 36)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// One block sums the weighted outputs for a token. A slot of -1 was dropped.
__global__ void combine_experts(const DTYPE* outputs, const int* slots, const float* weights, DTYPE* y, int k,
                                int size) {
  for (int d = threadIdx.x; d < size; d += blockDim.x) {
    float sum = 0.0f;
    for (int i = blockIdx.x * k; i < (blockIdx.x + 1) * k; i++) {
      if (slots[i] >= 0) sum += weights[i] * float(outputs[slots[i] * size + d]);
    }
    y[blockIdx.x * size + d] = DTYPE(sum);
  }
}
