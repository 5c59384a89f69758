// SPDX-License-Identifier: Apache-2.0
// pobi-family: distance
// pobi-launch: <<<2, 32, 4 * 9 * 5>>>([50 * 5], [9 * 5], [50], 50, 9, 5)

// Vector quantisation, with the codebook in shared memory.
__global__ void nearest_code(const float* x, const float* codebook, int* codes, int n, int count, int size) {
  extern __shared__ float book[];
  for (int j = threadIdx.x; j < count * size; j += blockDim.x) book[j] = codebook[j];
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float least = INFINITY;
  for (int code = 0; code < count; code++) {
    float squares = 0.0f;
    for (int d = 0; d < size; d++) {
      float gap = x[i * size + d] - book[code * size + d];
      squares += gap * gap;
    }
    if (squares < least) least = squares, codes[i] = code;
  }
}
