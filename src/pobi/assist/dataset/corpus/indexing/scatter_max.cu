// SPDX-License-Identifier: Apache-2.0
// pobi-family: indexing
// pobi-launch: <<<2, 64>>>([100] -500..500, [100] 0..11, [12] -1000, 100)

__global__ void scatter_max(const int* values, const int* indices, int* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicMax(&out[indices[i]], values[i]);
}
