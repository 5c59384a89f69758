// SPDX-License-Identifier: Apache-2.0
// pobi-family: loss
// pobi-launch: <<<2, 64>>>([100] -6..6, [100] 0..1, [100], [100], 100)

// From logits, in a form that cannot overflow. It also gives the gradient.
__global__ void binary_cross_entropy(const float* logits, const float* targets, float* losses,
                                     float* gradients, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float z = logits[i], tail = expf(-fabsf(z));
  losses[i] = fmaxf(z, 0.0f) - z * targets[i] + log1pf(tail);
  gradients[i] = (z >= 0.0f ? 1.0f : tail) / (1.0f + tail) - targets[i];
}
