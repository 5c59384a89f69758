// SPDX-License-Identifier: Apache-2.0
// pobi-family: reduction
// pobi-launch: <<<2, 64>>>([333] -7..7, [1] 0, 333)

// Floats that are not negative have the same order as their bits.
__global__ void absolute_max(const float* x, int* result_bits, int n) {
  float largest = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    largest = fmaxf(largest, fabsf(x[i]));
  }
  for (int mask = 1; mask < 32; mask *= 2)
    largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, mask));
  if ((threadIdx.x & 31) == 0) atomicMax(result_bits, __float_as_int(largest));
}
