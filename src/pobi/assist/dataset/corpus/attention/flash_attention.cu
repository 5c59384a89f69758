// SPDX-License-Identifier: Apache-2.0
// pobi-family: attention
// pobi-launch: <<<2, TILE>>>([40 * SIZE], [40 * SIZE], [40 * SIZE], [40 * SIZE], 40, 0.5)
// pobi-variant: -DCAUSAL=1

#define CAUSAL 0
#define SIZE 4
#define TILE 32

// One thread takes a query. Keys and values pass through shared memory, and no score is stored.
__global__ void flash_attention(const float* q, const float* k, const float* v, float* out, int length,
                                float scale) {
  __shared__ float keys[TILE][SIZE], values[TILE][SIZE];
  int t = threadIdx.x, row = min((int)blockIdx.x * TILE + t, length - 1);
  float top = -1e30f, total = 0.0f, sums[SIZE] = {};
  for (int start = 0; start < length; start += TILE) {
    int source = min(start + t, length - 1);
    for (int d = 0; d < SIZE; d++) keys[t][d] = k[source * SIZE + d], values[t][d] = v[source * SIZE + d];
    __syncthreads();
    int count = min(TILE, (CAUSAL ? row + 1 : length) - start);
    for (int j = 0; j < count; j++) {
      float score = 0.0f;
      for (int d = 0; d < SIZE; d++) score += q[row * SIZE + d] * keys[j][d] * scale;
      float new_top = fmaxf(top, score), kept = __expf(top - new_top), weight = __expf(score - new_top);
      for (int d = 0; d < SIZE; d++) sums[d] = sums[d] * kept + weight * values[j][d];
      total = total * kept + weight;
      top = new_top;
    }
    __syncthreads();
  }
  if (blockIdx.x * TILE + t >= length) return;
  for (int d = 0; d < SIZE; d++) out[row * SIZE + d] = sums[d] / total;
}
