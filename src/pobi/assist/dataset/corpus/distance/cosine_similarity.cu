// SPDX-License-Identifier: Apache-2.0
// pobi-family: distance
// pobi-launch: <<<4, 32>>>([4 * 45], [45], [4], 45)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// One warp compares a row with the query.
__global__ void cosine_similarity(const DTYPE* rows, const DTYPE* query, float* out, int size) {
  float ab = 0.0f, aa = 0.0f, bb = 0.0f;
  for (int d = threadIdx.x; d < size; d += 32) {
    float a = float(rows[blockIdx.x * size + d]), b = float(query[d]);
    ab += a * b, aa += a * a, bb += b * b;
  }
  for (int offset = 16; offset > 0; offset /= 2) {
    ab += __shfl_down_sync(0xffffffff, ab, offset);
    aa += __shfl_down_sync(0xffffffff, aa, offset);
    bb += __shfl_down_sync(0xffffffff, bb, offset);
  }
  if (threadIdx.x == 0) out[blockIdx.x] = ab / fmaxf(sqrtf(aa * bb), 1e-8f);
}
