// SPDX-License-Identifier: Apache-2.0
// pobi-family: attention
// pobi-launch: <<<3, 32>>>([3 * 4 * 24], [3 * 4] -3..3, [3 * 24], 4, 24)

// Joins attention over parts of a sequence, by the logarithms of their sums. One block takes a head.
__global__ void merge_attention(const float* parts, const float* log_sums, float* out, int count, int size) {
  int head = blockIdx.x, d = threadIdx.x;
  if (d >= size) return;
  const float* logs = log_sums + head * count;
  float top = logs[0];
  for (int p = 1; p < count; p++) top = fmaxf(top, logs[p]);
  float total = 0.0f, sum = 0.0f;
  for (int p = 0; p < count; p++) {
    float weight = exp2f((logs[p] - top) * 1.44269504f);
    total += weight;
    sum += weight * parts[(head * count + p) * size + d];
  }
  out[head * size + d] = sum / total;
}
