// SPDX-License-Identifier: Apache-2.0
// pobi-family: attention
// pobi-launch: <<<2, 32>>>([2 * 32], [6 * 4 * 32], [6 * 4 * 32], [2 * 3] 0..5, [2] 3..12, [2 * 32], 3)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float
#define PAGE 4

// Decodes one token for each sequence, from a cache in pages. A lane holds one of the head's 32 elements.
__global__ void paged_attention(const DTYPE* q, const DTYPE* keys, const DTYPE* values, const int* pages,
                                const int* lengths, DTYPE* out, int most_pages) {
  int sequence = blockIdx.x, lane = threadIdx.x;
  float query = float(q[sequence * 32 + lane]) * 0.17677669f;
  float top = -1e30f, total = 0.0f, sum = 0.0f;
  for (int t = 0; t < lengths[sequence]; t++) {
    int i = (pages[sequence * most_pages + t / PAGE] * PAGE + t % PAGE) * 32 + lane;
    float score = query * float(keys[i]);
    for (int mask = 16; mask > 0; mask /= 2) score += __shfl_xor_sync(0xffffffff, score, mask);
    float new_top = fmaxf(top, score), kept = expf(top - new_top), weight = expf(score - new_top);
    sum = sum * kept + weight * float(values[i]);
    total = total * kept + weight;
    top = new_top;
  }
  out[sequence * 32 + lane] = DTYPE(sum / total);
}
