// SPDX-License-Identifier: Apache-2.0
// pobi-family: metrics
// pobi-launch: <<<8, 32>>>([8 * 40], [8] 0..39, [1] 0, 40, 30)

// One warp counts the classes that beat a sample's label.
__global__ void top_k_accuracy(const float* logits, const int* labels, int* correct, int classes, int k) {
  const float* row = logits + blockIdx.x * classes;
  float own = row[labels[blockIdx.x]];
  int better = 0;
  for (int c = threadIdx.x; c < classes; c += 32) better += row[c] > own;
  for (int mask = 16; mask > 0; mask /= 2) better += __shfl_xor_sync(0xffffffff, better, mask);
  if (threadIdx.x == 0 && better < k) atomicAdd(correct, 1);
}
