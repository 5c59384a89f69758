// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<2, 64>>>([2 * 7 * 8], [2 * 9 * 7 * 8], 2, 7, 8, 3, 2)

// Unfolds dilated patches into columns, with the padding that keeps the image's size.
__global__ void im2col(const float* image, float* columns, int channels, int height, int width, int size,
                       int dilation) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, area = height * width;
  if (i >= channels * area) return;
  int c = i / area, y = i % area / width, x = i % width;
  float* out = columns + c * size * size * area + i % area;
  for (int p = 0; p < size; p++) {
    for (int q = 0; q < size; q++, out += area) {
      int row = y + (p - size / 2) * dilation, column = x + (q - size / 2) * dilation;
      bool is_inside = (unsigned)row < (unsigned)height && (unsigned)column < (unsigned)width;
      *out = is_inside ? image[c * area + row * width + column] : 0.0f;
    }
  }
}
