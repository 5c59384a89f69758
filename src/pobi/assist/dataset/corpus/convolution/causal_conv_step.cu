// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<2, 32>>>([50], [50 * 3], [50 * 4], [50], 50)

// One new token for a causal convolution of width 4. The state holds each channel's last three inputs.
__global__ void causal_conv_step(const float* x, float* state, const float* weight, float* y, int channels) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= channels) return;
  float* past = state + 3 * c;
  const float* w = weight + 4 * c;
  y[c] = past[0] * w[0] + past[1] * w[1] + past[2] * w[2] + x[c] * w[3];
  past[0] = past[1];
  past[1] = past[2];
  past[2] = x[c];
}
