// SPDX-License-Identifier: Apache-2.0
// pobi-family: gemm
// pobi-launch: <<<(2, 2), (8, 8)>>>(13, 11, 9, 1.5, [13 * 9], [9 * 11], 0.5, [13 * 11])
// pobi-variant: -DTRANSPOSE_B=1

#define TRANSPOSE_B 0

// C = alpha A B + beta C, in row-major order.
__global__ void gemm_naive(int m, int n, int k, float alpha, const float* a, const float* b, float beta,
                           float* c) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = 0.0f;
  for (int i = 0; i < k; i++) sum += a[row * k + i] * (TRANSPOSE_B ? b[column * k + i] : b[i * n + column]);
  c[row * n + column] = alpha * sum + beta * c[row * n + column];
}
