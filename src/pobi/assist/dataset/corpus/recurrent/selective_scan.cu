// SPDX-License-Identifier: Apache-2.0
// pobi-family: recurrent
// pobi-launch: <<<1, 32>>>([7 * 24], [7 * 24] 0.05..0.5, [24 * STATE] -2..-0.2, [7 * STATE], [7 * STATE],
//     [7 * 24], 7, 24)

#define STATE 4

// A state-space layer whose step depends on the input. One thread takes a channel.
__global__ void selective_scan(const float* x, const float* delta, const float* a, const float* b,
                               const float* c, float* y, int steps, int channels) {
  int d = blockIdx.x * blockDim.x + threadIdx.x;
  if (d >= channels) return;
  float state[STATE] = {};
  for (int t = 0; t < steps; t++) {
    float step = delta[t * channels + d], sum = 0.0f;
    for (int s = 0; s < STATE; s++) {
      state[s] = __expf(step * a[d * STATE + s]) * state[s] + step * b[t * STATE + s] * x[t * channels + d];
      sum += state[s] * c[t * STATE + s];
    }
    y[t * channels + d] = sum;
  }
}
