// SPDX-License-Identifier: Apache-2.0
// pobi-family: gemm
// pobi-launch: <<<(1, 2), (8, 4)>>>([8 * SIDE * 7], [7 * 8 * SIDE], [8 * SIDE * 8 * SIDE], 8 * SIDE, 7)
// pobi-variant: -DSIDE=4

#define SIDE 2

// Each thread keeps a square of C in registers. The grid must cover C exactly.
__global__ void gemm_registers(const float* __restrict__ a, const float* __restrict__ b,
                               float* __restrict__ c, int n, int k) {
  int row = (blockIdx.y * blockDim.y + threadIdx.y) * SIDE;
  int column = (blockIdx.x * blockDim.x + threadIdx.x) * SIDE;
  float sums[SIDE][SIDE] = {};
  for (int p = 0; p < k; p++) {
    for (int i = 0; i < SIDE; i++) {
      for (int j = 0; j < SIDE; j++) sums[i][j] += a[(row + i) * k + p] * b[p * n + column + j];
    }
  }
  for (int i = 0; i < SIDE; i++) {
    for (int j = 0; j < SIDE; j++) c[(row + i) * n + column + j] = sums[i][j];
  }
}
