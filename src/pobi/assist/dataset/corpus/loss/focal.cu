// SPDX-License-Identifier: Apache-2.0
// pobi-family: loss
// pobi-launch: <<<2, 64>>>([20 * 6] 0.02..0.98, [20] 0..6, [20 * 6], 6, 0.25, 1.5, 120)

// For detection: each class is a question of its own, and a label past the last is the background.
__global__ void focal(const float* probabilities, const int* labels, float* losses, int classes, float alpha,
                      float gamma, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  bool is_target = labels[i / classes] == i % classes;
  float right = is_target ? probabilities[i] : 1.0f - probabilities[i];
  losses[i] = -(is_target ? alpha : 1.0f - alpha) * powf(1.0f - right, gamma) * logf(right);
}
