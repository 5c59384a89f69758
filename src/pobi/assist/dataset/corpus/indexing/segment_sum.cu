// SPDX-License-Identifier: Apache-2.0
// pobi-family: indexing
// pobi-launch: <<<2, 32>>>([60] 0..9, [60] 0..9 sorted, [10] 0, 60)
// pobi-variant: -DDTYPE=int

#define DTYPE float

// The ids are sorted, so the first thread of each run sums it and no atomics are needed.
__global__ void segment_sum(const DTYPE* values, const int* ids, DTYPE* sums, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || (i > 0 && ids[i - 1] == ids[i])) return;
  DTYPE sum = 0;
  for (int j = i; j < n && ids[j] == ids[i]; j++) sum += values[j];
  sums[ids[i]] = sum;
}
