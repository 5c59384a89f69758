// SPDX-License-Identifier: Apache-2.0
// pobi-family: distance
// pobi-launch: <<<(2, 1), (8, 8)>>>([7 * 6], [13 * 6], [7 * 13], 7, 13, 6)
// pobi-variant: -DNORM=1

#define NORM 2

__global__ void pairwise_distance(const float* a, const float* b, float* out, int m, int n, int size) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= m || j >= n) return;
  float sum = 0.0f;
  for (int d = 0; d < size; d++) {
    float gap = a[i * size + d] - b[j * size + d];
    sum += NORM == 1 ? fabsf(gap) : gap * gap;
  }
  out[i * n + j] = NORM == 1 ? sum : sqrtf(sum);
}
