// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<2, 32>>>([50] -2..2, [50], 50)

// ReLU, on four floats at a time.
__global__ void relu(const float4* x, float4* y, int quads) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= quads) return;
  float4 v = x[i];
  y[i] = make_float4(fmaxf(v.x, 0.0f), fmaxf(v.y, 0.0f), fmaxf(v.z, 0.0f), fmaxf(v.w, 0.0f));
}
