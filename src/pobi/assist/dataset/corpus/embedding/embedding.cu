// SPDX-License-Identifier: Apache-2.0
// pobi-family: embedding
// pobi-launch: <<<6, 32>>>([6] 0..9, [10 * 40], [3 * 40], [6 * 40], 3, 40, 6.3)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// A token's scaled vector plus that of its position. One block takes a token.
__global__ void embedding(const int* tokens, const DTYPE* table, const DTYPE* positions, DTYPE* out,
                          int length, int size, float scale) {
  const DTYPE* word = table + tokens[blockIdx.x] * size;
  const DTYPE* place = positions + blockIdx.x % length * size;
  for (int d = threadIdx.x; d < size; d += blockDim.x) {
    out[blockIdx.x * size + d] = DTYPE(float(word[d]) * scale + float(place[d]));
  }
}
