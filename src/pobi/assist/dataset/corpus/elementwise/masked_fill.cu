// SPDX-License-Identifier: Apache-2.0
// pobi-family: elementwise
// pobi-launch: <<<3, 64>>>([4 * 40], [40] 0..1, -100, 40, 160)
// pobi-variant: -DDTYPE=short

#define DTYPE float

// The mask repeats for every row.
__global__ void masked_fill(DTYPE* x, const bool* mask, DTYPE value, int width, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && mask[i % width]) x[i] = value;
}
