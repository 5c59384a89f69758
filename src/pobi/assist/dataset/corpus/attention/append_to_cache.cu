// SPDX-License-Identifier: Apache-2.0
// pobi-family: attention
// pobi-launch: <<<4, 32>>>([4 * 40], [4 * 40], [8 * 40], [8 * 40], [4] -1..7 distinct, 40)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Stores each new token's key and value in its slot. Padding has the slot -1.
__global__ void append_to_cache(const float* k, const float* v, DTYPE* key_cache, DTYPE* value_cache,
                                const long long* slots, int size) {
  long long slot = slots[blockIdx.x];
  if (slot < 0) return;
  for (int d = threadIdx.x; d < size; d += blockDim.x) {
    key_cache[slot * size + d] = DTYPE(k[blockIdx.x * size + d]);
    value_cache[slot * size + d] = DTYPE(v[blockIdx.x * size + d]);
  }
}
