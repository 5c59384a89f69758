// SPDX-License-Identifier: Apache-2.0
// pobi-family: sparse
// pobi-launch: <<<2, 32>>>([4 * 50], 50)

// Zeroes the two smallest of every four weights.
__global__ void prune_two_of_four(float* weights, int groups) {
  int group = blockIdx.x * blockDim.x + threadIdx.x;
  if (group >= groups) return;
  float sizes[4];
  for (int i = 0; i < 4; i++) sizes[i] = fabsf(weights[4 * group + i]);
  for (int i = 0; i < 4; i++) {
    int larger = 0;
    for (int j = 0; j < 4; j++) larger += j < i ? sizes[j] >= sizes[i] : sizes[j] > sizes[i];
    if (larger >= 2) weights[4 * group + i] = 0.0f;
  }
}
