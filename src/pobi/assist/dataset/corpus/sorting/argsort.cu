// SPDX-License-Identifier: Apache-2.0
// pobi-family: sorting
// pobi-launch: <<<3, 32>>>([3 * 27], [3 * 27], 27)
// pobi-variant: -DDESCENDING=1

#define DESCENDING 0

// Stable, for short rows: an element's rank is the count of those that come before it.
__global__ void argsort(const float* x, int* order, int width) {
  const float* row = x + blockIdx.x * width;
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    int rank = 0;
    for (int j = 0; j < width; j++) {
      rank += (DESCENDING ? row[j] > row[i] : row[j] < row[i]) || (row[j] == row[i] && j < i);
    }
    order[blockIdx.x * width + rank] = i;
  }
}
