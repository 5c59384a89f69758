// SPDX-License-Identifier: Apache-2.0
// pobi-family: scan
// pobi-launch: <<<1, 32>>>([10 * 20], [11 * 20], [10 * 20] 0..1, [10 * 20], 10, 20, 0.99, 0.95)

// Generalised advantage estimation: a discounted sum from the last step back, for each environment.
__global__ void advantage_estimate(const float* rewards, const float* values, const bool* done,
                                   float* advantages, int steps, int count, float gamma, float decay) {
  int e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= count) return;
  float advantage = 0.0f;
  for (int i = (steps - 1) * count + e; i >= 0; i -= count) {
    float discount = done[i] ? 0.0f : gamma;
    advantage = rewards[i] + discount * (values[i + count] + decay * advantage) - values[i];
    advantages[i] = advantage;
  }
}
