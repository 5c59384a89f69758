// SPDX-License-Identifier: Apache-2.0
// pobi-family: quantization
// pobi-launch: <<<3, 32>>>([3 * 5] 0..4294967295, [28 * 5] 0..4294967295, [3 * 28], 5, 28)

// Inputs and weights are signs, packed 32 to a word.
__global__ void binary_linear(const unsigned* x, const unsigned* weight, int* y, int words, int outputs) {
  for (int o = threadIdx.x; o < outputs; o += blockDim.x) {
    int differing = 0;
    for (int i = 0; i < words; i++) differing += __popc(x[blockIdx.x * words + i] ^ weight[o * words + i]);
    y[blockIdx.x * outputs + o] = 32 * words - 2 * differing;
  }
}
