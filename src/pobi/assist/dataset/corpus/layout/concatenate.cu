// SPDX-License-Identifier: Apache-2.0
// pobi-family: layout
// pobi-launch: <<<2, 64>>>([6 * 7], [6 * 12], [6 * 19], 6, 7, 12)

// Along the last axis.
__global__ void concatenate(const float* a, const float* b, float* out, int rows, int a_width, int b_width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, width = a_width + b_width;
  if (i >= rows * width) return;
  int row = i / width, column = i - row * width;
  out[i] = column < a_width ? a[row * a_width + column] : b[row * b_width + column - a_width];
}
