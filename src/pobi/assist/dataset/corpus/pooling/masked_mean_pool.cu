// SPDX-License-Identifier: Apache-2.0
// pobi-family: pooling
// pobi-launch: <<<3, 32>>>([3 * 9 * 40], [3 * 9] 0..1, [3 * 40], 9, 40)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// A sentence's embedding: the mean over its tokens that are not padding.
__global__ void masked_mean_pool(const DTYPE* x, const unsigned char* mask, float* y, int tokens, int size) {
  for (int d = threadIdx.x; d < size; d += blockDim.x) {
    float sum = 0.0f;
    int count = 0;
    for (int t = blockIdx.x * tokens; t < (blockIdx.x + 1) * tokens; t++) {
      if (mask[t]) sum += float(x[t * size + d]), count++;
    }
    y[blockIdx.x * size + d] = count ? sum / count : 0.0f;
  }
}
