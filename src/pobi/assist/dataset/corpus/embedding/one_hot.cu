// SPDX-License-Identifier: Apache-2.0
// pobi-family: embedding
// pobi-launch: <<<2, 64>>>([15] 0..6, [15 * 7], 7, 0.9, 0.0167, 105)

__global__ void one_hot(const int* labels, float* out, int classes, float on, float off, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = labels[i / classes] == i % classes ? on : off;
}
