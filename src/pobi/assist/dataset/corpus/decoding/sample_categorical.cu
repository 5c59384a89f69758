// SPDX-License-Identifier: Apache-2.0
// pobi-family: decoding
// pobi-launch: <<<1, 32>>>([25 * 12] 0..1, [25] 0..1, [25], 25, 12)

// Draws from weights that need not sum to 1, by walking their running sum.
__global__ void sample_categorical(const float* weights, const float* uniform, int* choices, int rows,
                                   int width) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const float* w = weights + row * width;
  float total = 0.0f;
  for (int j = 0; j < width; j++) total += w[j];
  float left = uniform[row] * total;
  int choice = 0;
  while (choice < width - 1 && left >= w[choice]) left -= w[choice++];
  choices[row] = choice;
}
