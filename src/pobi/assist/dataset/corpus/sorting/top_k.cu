// SPDX-License-Identifier: Apache-2.0
// pobi-family: sorting
// pobi-launch: <<<1, 32>>>([20 * 15], [20 * K], [20 * K], 20, 15)
// pobi-variant: -DK=2

#define K 4

// One thread keeps a row's largest values in order, by insertion.
__global__ void top_k(const float* x, float* values, int* indices, int rows, int width) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float best[K];
  int places[K];
  for (int k = 0; k < K; k++) best[k] = -INFINITY, places[k] = -1;
  for (int j = 0; j < width; j++) {
    float value = x[row * width + j];
    int k = K;
    for (; k > 0 && value > best[k - 1]; k--) {
      if (k < K) best[k] = best[k - 1], places[k] = places[k - 1];
    }
    if (k < K) best[k] = value, places[k] = j;
  }
  for (int k = 0; k < K; k++) values[row * K + k] = best[k], indices[row * K + k] = places[k];
}
