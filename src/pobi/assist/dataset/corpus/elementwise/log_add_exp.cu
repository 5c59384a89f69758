// SPDX-License-Identifier: Apache-2.0
// pobi-family: elementwise
// pobi-launch: <<<2, 64>>>([90] -9..9, [90] -9..9, [90], 90)

__global__ void log_add_exp(const float* a, const float* b, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = fmaxf(a[i], b[i]) + log1pf(expf(-fabsf(a[i] - b[i])));
}
