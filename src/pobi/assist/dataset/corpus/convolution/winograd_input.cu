// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<1, (8, 4)>>>([8 * 12], [16 * 15], 12, 3, 5)

// The input transform of Winograd's F(2, 3), for overlapping tiles of 4 by 4.
__global__ void winograd_input(const float* image, float* out, int width, int tile_rows, int tile_columns) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= tile_columns || y >= tile_rows) return;
  float t[4][4];
  for (int j = 0; j < 4; j++) {
    const float* d = image + 2 * y * width + 2 * x + j;
    t[0][j] = d[0] - d[2 * width];
    t[1][j] = d[width] + d[2 * width];
    t[2][j] = d[2 * width] - d[width];
    t[3][j] = d[width] - d[3 * width];
  }
  int tiles = tile_rows * tile_columns;
  for (int i = 0; i < 4; i++) {
    float* row = out + 4 * i * tiles + y * tile_columns + x;
    row[0] = t[i][0] - t[i][2];
    row[tiles] = t[i][1] + t[i][2];
    row[2 * tiles] = t[i][2] - t[i][1];
    row[3 * tiles] = t[i][1] - t[i][3];
  }
}
