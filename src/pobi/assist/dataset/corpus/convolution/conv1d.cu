// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<2, BLOCK>>>([110], [2 * RADIUS + 1], [110], 110)
// pobi-variant: -DRADIUS=1

#define RADIUS 3
#define BLOCK 64

// The block's part of the signal is kept in shared memory, with a halo of zeros at the ends.
__global__ void conv1d(const float* x, const float* taps, float* y, int n) {
  __shared__ float tile[BLOCK + 2 * RADIUS];
  int start = blockIdx.x * BLOCK;
  for (int j = threadIdx.x; j < BLOCK + 2 * RADIUS; j += BLOCK) {
    int source = start + j - RADIUS;
    tile[j] = source >= 0 && source < n ? x[source] : 0.0f;
  }
  __syncthreads();
  float sum = 0.0f;
  for (int k = 0; k <= 2 * RADIUS; k++) sum += tile[threadIdx.x + k] * taps[k];
  if (start + threadIdx.x < n) y[start + threadIdx.x] = sum;
}
