// SPDX-License-Identifier: Apache-2.0
// pobi-family: optimizer
// pobi-launch: <<<4, 32>>>([9 * 24], [9] 0..1, [4 * 24], [4] 0..8 distinct, 24, 0.1)

// Updates the named rows of a table, with one accumulator for each. A row has up to 32 elements.
__global__ void sparse_adagrad(float* table, float* history, const float* gradients, const int* rows,
                               int size, float rate) {
  int row = rows[blockIdx.x], d = threadIdx.x;
  float g = d < size ? gradients[blockIdx.x * size + d] : 0.0f, energy = g * g / size;
  for (int offset = 16; offset > 0; offset /= 2) energy += __shfl_down_sync(0xffffffff, energy, offset);
  if (d == 0) energy = history[row] += energy;
  energy = __shfl_sync(0xffffffff, energy, 0);
  if (d < size) table[row * size + d] -= rate * g / (sqrtf(energy) + 1e-8f);
}
