// SPDX-License-Identifier: Apache-2.0
// pobi-family: gemm
// pobi-launch: <<<(2, 3), 32>>>([6 * 25], [25 * 9], [6 * 9] 0, 6, 9, 25)

// For a small C and a long inner axis, which the grid's rows share. C must start as zeros.
__global__ void gemm_split_k(const float* a, const float* b, float* c, int m, int n, int k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m * n) return;
  int share = (k + gridDim.y - 1) / gridDim.y;
  int first = blockIdx.y * share, last = min(first + share, k);
  float sum = 0.0f;
  for (int p = first; p < last; p++) sum += a[i / n * k + p] * b[p * n + i % n];
  atomicAdd(c + i, sum);
}
