// SPDX-License-Identifier: Apache-2.0
// pobi-family: sparse
// pobi-launch: <<<2, 64>>>([14] 0..5, [14] 0..6, [6 * 20], [7 * 20], [14], 14, 20)

// Chosen entries of a product of two dense matrices. Eight lanes share each.
__global__ void sampled_dot(const int* rows, const int* columns, const float* a, const float* b, float* out,
                            int count, int size) {
  int entry = (blockIdx.x * blockDim.x + threadIdx.x) / 8, part = threadIdx.x % 8;
  float sum = 0.0f;
  if (entry < count) {
    for (int k = part; k < size; k += 8) sum += a[rows[entry] * size + k] * b[columns[entry] * size + k];
  }
  for (int offset = 4; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset, 8);
  if (entry < count && part == 0) out[entry] = sum;
}
