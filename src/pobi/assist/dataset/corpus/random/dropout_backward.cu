// SPDX-License-Identifier: Apache-2.0
// pobi-family: random
// pobi-launch: <<<2, 64>>>([120], [4] 0..4294967295, 1.25, 120)

// In place, from a mask with one bit for each element.
__global__ void dropout_backward(float* gradient, const unsigned* mask, float scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) gradient[i] = mask[i >> 5] >> (i & 31) & 1 ? gradient[i] * scale : 0.0f;
}
