// SPDX-License-Identifier: Apache-2.0
// pobi-family: random
// pobi-launch: <<<2, 32>>>([50] 0.001..0.99, [50], 0.5, 2.0, 50)

// The Box-Muller transform, from pairs of uniform numbers.
__global__ void normal_noise(const float2* uniform, float2* out, float mean, float deviation, int pairs) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pairs) return;
  float radius = deviation * sqrtf(-2.0f * logf(uniform[i].x)), angle = 6.28318531f * uniform[i].y;
  out[i] = make_float2(mean + radius * cosf(angle), mean + radius * sinf(angle));
}
