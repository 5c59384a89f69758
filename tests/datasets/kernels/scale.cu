// SPDX-License-Identifier: Apache-2.0
// pobi-family: scaling
// pobi-launch: <<<2, 32>>>([50] -2..2, 1.5, 50)
__global__ void scale(float* x, float factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = x[i] * factor + 1.0f;
}
