// SPDX-License-Identifier: Apache-2.0
// pobi-family: quantization
// pobi-launch: <<<2, 32>>>([50] 0..4294967295, [1 << BITS], [7] 0.5..2, [50 * 32 / BITS], 50)
// pobi-variant: -DBITS=2

#define BITS 4

// Each word has codes that index a small table, and each 8 words have a scale.
__global__ void dequantize_codebook(const unsigned* codes, const float* codebook, const float* scales,
                                    float* out, int words) {
  __shared__ float table[1 << BITS];
  if (threadIdx.x < 1 << BITS) table[threadIdx.x] = codebook[threadIdx.x];
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= words) return;
  for (int k = 0; k < 32 / BITS; k++) {
    out[i * (32 / BITS) + k] = table[codes[i] >> (k * BITS) & ((1 << BITS) - 1)] * scales[i / 8];
  }
}
