// SPDX-License-Identifier: Apache-2.0
// pobi-family: recurrent
// pobi-launch: <<<2, 32>>>([3 * 3 * 18] -2..2, [3 * 3 * 18] -2..2, [3 * 18], 18, 54)

// Both projections have the reset, update and new parts of each sample.
__global__ void gru_cell(const float* of_input, const float* of_hidden, float* hidden, int size, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int r = i / size * 3 * size + i % size, z = r + size, c = z + size;
  float reset = 1.0f / (1.0f + __expf(-of_input[r] - of_hidden[r]));
  float update = 1.0f / (1.0f + __expf(-of_input[z] - of_hidden[z]));
  float fresh = tanhf(of_input[c] + reset * of_hidden[c]);
  hidden[i] = fresh + update * (hidden[i] - fresh);
}
