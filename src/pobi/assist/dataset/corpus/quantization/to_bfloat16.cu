// SPDX-License-Identifier: Apache-2.0
// pobi-family: quantization
// pobi-launch: <<<2, 64>>>([100] -1000..1000, [100], 100)

// Rounds to the nearest, with ties to even, and keeps a NaN one.
__global__ void to_bfloat16(const float* x, unsigned short* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned bits = __float_as_uint(x[i]);
  bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  out[i] = is_nan ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
