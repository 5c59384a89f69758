// SPDX-License-Identifier: Apache-2.0
// pobi-family: quantization
// pobi-launch: <<<4, 32>>>([4 * 6] -128..127, [25 * 6] -128..127, [25] 0.001..0.01, [4 * 25], 6, 25)

// Sums exactly in integers, and scales once. One block takes a token.
__global__ void int8_linear(const char4* x, const char4* weight, const float* scales, float* y, int quads,
                            int outputs) {
  int o = threadIdx.x, sum = 0;
  if (o >= outputs) return;
  for (int i = 0; i < quads; i++) {
    char4 a = x[blockIdx.x * quads + i], b = weight[o * quads + i];
    sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
  }
  y[blockIdx.x * outputs + o] = sum * scales[o];
}
