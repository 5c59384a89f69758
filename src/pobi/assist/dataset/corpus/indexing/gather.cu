// SPDX-License-Identifier: Apache-2.0
// pobi-family: indexing
// pobi-launch: <<<2, 64>>>([3 * 9 * 5], [3 * 6 * 5] -9..8, [3 * 6 * 5], 9, 6, 5, 90)
// pobi-variant: "-DINDEX=long long"

#define INDEX int

// Along the middle axis of three. A negative index counts from the end.
__global__ void gather(const float* x, const INDEX* indices, float* out, int length, int out_length,
                       int inner, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  INDEX index = indices[i] < 0 ? indices[i] + length : indices[i];
  out[i] = x[(i / (out_length * inner) * length + index) * inner + i % inner];
}
