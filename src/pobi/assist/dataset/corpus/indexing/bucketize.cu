// SPDX-License-Identifier: Apache-2.0
// pobi-family: indexing
// pobi-launch: <<<2, 64>>>([100] -1.2..1.2, [13] -1..1 sorted, [100], 13, 100)
// pobi-variant: -DRIGHT=1

#define RIGHT 0

// A binary search among sorted boundaries.
__global__ void bucketize(const float* x, const float* boundaries, int* buckets, int count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int low = 0, high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (RIGHT ? boundaries[middle] <= x[i] : boundaries[middle] < x[i]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  buckets[i] = low;
}
