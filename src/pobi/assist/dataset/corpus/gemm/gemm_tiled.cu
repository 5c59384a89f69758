// SPDX-License-Identifier: Apache-2.0
// pobi-family: gemm
// pobi-launch: <<<(2, 2), (TILE, TILE)>>>([14 * 19], [19 * 13], [14 * 13], 14, 13, 19)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float
#define TILE 8

__global__ void gemm_tiled(const DTYPE* a, const DTYPE* b, DTYPE* c, int m, int n, int k) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0.0f;
  for (int start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? float(a[row * k + start + x]) : 0.0f;
    b_tile[y][x] = column < n && start + y < k ? float(b[(start + y) * n + column]) : 0.0f;
    __syncthreads();
    for (int i = 0; i < TILE; i++) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = DTYPE(sum);
}
