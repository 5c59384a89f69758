// SPDX-License-Identifier: Apache-2.0
// pobi-family: scan
// pobi-launch: <<<2, SIZE / 2>>>([2 * SIZE] 0..20, [2])

#define SIZE 64

// Sweeps up a tree and down again, in place. Each thread has two elements.
__global__ void exclusive_scan(unsigned* x, unsigned* totals) {
  __shared__ unsigned tree[SIZE];
  int t = threadIdx.x;
  x += blockIdx.x * SIZE;
  tree[2 * t] = x[2 * t];
  tree[2 * t + 1] = x[2 * t + 1];
  for (int span = 1; span < SIZE; span *= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * span - 1;
    if (right < SIZE) tree[right] += tree[right - span];
  }
  if (t == 0) totals[blockIdx.x] = tree[SIZE - 1], tree[SIZE - 1] = 0;
  for (int span = SIZE / 2; span > 0; span /= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * span - 1;
    if (right < SIZE) {
      unsigned left = tree[right - span];
      tree[right - span] = tree[right];
      tree[right] += left;
    }
  }
  __syncthreads();
  x[2 * t] = tree[2 * t];
  x[2 * t + 1] = tree[2 * t + 1];
}
