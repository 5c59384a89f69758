// SPDX-License-Identifier: Apache-2.0
// pobi-family: attention
// pobi-launch: <<<(2, 2, 2), (8, 8)>>>([2 * 11 * 8], [2 * 11 * 8], [2] 0.1..0.5, [2 * 11 * 11], 11, 8)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Scaled products of queries and keys, with ALiBi's penalty for distance. The grid's depth is the head.
__global__ void attention_scores(const DTYPE* q, const DTYPE* k, const float* slopes, float* scores,
                                 int length, int size) {
  int key = blockIdx.x * blockDim.x + threadIdx.x, query = blockIdx.y * blockDim.y + threadIdx.y;
  if (key >= length || query >= length) return;
  int first = blockIdx.z * length;
  float sum = 0.0f;
  for (int d = 0; d < size; d++)
    sum += float(q[(first + query) * size + d]) * float(k[(first + key) * size + d]);
  scores[(first + query) * length + key] = sum * rsqrtf((float)size) - slopes[blockIdx.z] * abs(query - key);
}
