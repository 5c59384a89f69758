// SPDX-License-Identifier: Apache-2.0
// pobi-family: reduction
// pobi-launch: <<<3, BLOCK>>>([350] 0..9, [3], 350)
// pobi-variant: -DDTYPE=int

#define DTYPE float
#define BLOCK 64

// Each block sums two elements for each thread, by a tree in shared memory.
__global__ void block_sum(const DTYPE* x, DTYPE* sums, int n) {
  __shared__ DTYPE partial[BLOCK];
  int t = threadIdx.x, i = blockIdx.x * 2 * BLOCK + t;
  partial[t] = (i < n ? x[i] : 0) + (i + BLOCK < n ? x[i + BLOCK] : 0);
  __syncthreads();
  for (int step = BLOCK / 2; step > 0; step /= 2) {
    if (t < step) partial[t] += partial[t + step];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}
