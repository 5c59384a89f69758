// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<3, 64>>>([170] -3..3, [170], 170)

// The gradient of the exact GELU, in place.
__global__ void gelu_backward(const float* x, float* gradient, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float cdf = 0.5f * (1.0f + erff(x[i] * 0.70710678f));
  float pdf = 0.39894228f * expf(-0.5f * x[i] * x[i]);
  gradient[i] *= cdf + x[i] * pdf;
}
