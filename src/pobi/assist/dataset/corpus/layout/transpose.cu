// SPDX-License-Identifier: Apache-2.0
// pobi-family: layout
// pobi-launch: <<<(2, 2), (16, 4)>>>([21 * 27], [27 * 21], 21, 27)
// pobi-variant: -DDTYPE=short

#define DTYPE float

// Through a tile whose extra column avoids bank conflicts. Blocks are 16 by 4.
__global__ void transpose(const DTYPE* x, DTYPE* y, int rows, int columns) {
  __shared__ DTYPE tile[16][17];
  int top = blockIdx.y * 16, left = blockIdx.x * 16, t = threadIdx.x;
  for (int i = threadIdx.y; i < 16; i += 4) {
    if (top + i < rows && left + t < columns) tile[i][t] = x[(top + i) * columns + left + t];
  }
  __syncthreads();
  for (int i = threadIdx.y; i < 16; i += 4) {
    if (left + i < columns && top + t < rows) y[(left + i) * rows + top + t] = tile[t][i];
  }
}
