// SPDX-License-Identifier: Apache-2.0
// pobi-family: embedding
// pobi-launch: <<<5, 32>>>([20] 0..11, [6] 0..20 sorted, [12 * 24], [5 * 24], 24)
// pobi-variant: -DMEAN=1

#define MEAN 0

// One block pools the vectors of a bag, whose indices lie between two offsets.
__global__ void embedding_bag(const int* indices, const int* offsets, const float* table, float* out,
                              int size) {
  int first = offsets[blockIdx.x], last = offsets[blockIdx.x + 1], d = threadIdx.x;
  if (d >= size) return;
  float sum = 0.0f;
  for (int i = first; i < last; i++) sum += table[indices[i] * size + d];
  out[blockIdx.x * size + d] = MEAN ? sum / max(last - first, 1) : sum;
}
