// SPDX-License-Identifier: Apache-2.0
// pobi-family: loss
// pobi-launch: <<<5, 32>>>([5 * 45] 0..0.05, [5] 0..44, 45, 0.2)

// Turns each row of probabilities into the gradient of its logits.
__global__ void cross_entropy_backward(float* probabilities, const long long* labels, int classes,
                                       float scale) {
  float* row = probabilities + (size_t)blockIdx.x * classes;
  long long label = labels[blockIdx.x];
  for (int c = threadIdx.x; c < classes; c += blockDim.x)
    row[c] = (row[c] - (c == label ? 1.0f : 0.0f)) * scale;
}
