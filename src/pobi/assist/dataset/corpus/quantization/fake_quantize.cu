// SPDX-License-Identifier: Apache-2.0
// pobi-family: quantization
// pobi-launch: <<<2, 64>>>([100] -3..3, [100], [100] 0..1, 0.125, 8, 0, 15, 100)

// For training with quantisation. The mask says where the gradient may pass.
__global__ void fake_quantize(const float* x, float* y, bool* mask, float scale, int zero, int lowest,
                              int highest, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int level = __float2int_rn(x[i] / scale) + zero;
  mask[i] = level >= lowest && level <= highest;
  y[i] = (min(max(level, lowest), highest) - zero) * scale;
}
