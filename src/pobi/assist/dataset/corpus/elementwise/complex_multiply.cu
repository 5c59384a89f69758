// SPDX-License-Identifier: Apache-2.0
// pobi-family: elementwise
// pobi-launch: <<<2, 32>>>([60], [60], [60], 0.25, 60)
// pobi-variant: -DCONJUGATE=1

#define CONJUGATE 0

// The product of two spectra, as in a convolution or a correlation by FFT.
__global__ void complex_multiply(const float2* a, const float2* b, float2* out, float scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float2 p = a[i], q = b[i];
  if (CONJUGATE) q.y = -q.y;
  out[i] = make_float2(scale * (p.x * q.x - p.y * q.y), scale * (p.x * q.y + p.y * q.x));
}
