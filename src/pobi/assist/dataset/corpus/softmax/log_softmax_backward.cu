// SPDX-License-Identifier: Apache-2.0
// pobi-family: softmax
// pobi-launch: <<<1, 32>>>([20 * 10] -5..-1, [20 * 10], 20, 10)

// In place, for narrow rows: one thread takes each.
__global__ void log_softmax_backward(const float* log_y, float* gradient, int rows, int width) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float total = 0.0f;
  for (int j = 0; j < width; j++) total += gradient[row * width + j];
  for (int j = 0; j < width; j++) gradient[row * width + j] -= expf(log_y[row * width + j]) * total;
}
