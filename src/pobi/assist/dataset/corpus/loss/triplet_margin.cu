// SPDX-License-Identifier: Apache-2.0
// pobi-family: loss
// pobi-launch: <<<1, 32>>>([24 * 9], [24 * 9], [24 * 9], [24], 24, 9, 1.0)

__device__ float euclidean(const float* a, const float* b, int size) {
  float squares = 0.0f;
  for (int k = 0; k < size; k++) squares += (a[k] - b[k]) * (a[k] - b[k]);
  return sqrtf(squares);
}

__global__ void triplet_margin(const float* anchor, const float* positive, const float* negative,
                               float* losses, int rows, int size, float margin) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float near = euclidean(anchor + row * size, positive + row * size, size);
  float far = euclidean(anchor + row * size, negative + row * size, size);
  losses[row] = fmaxf(near - far + margin, 0.0f);
}
