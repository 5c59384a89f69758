// SPDX-License-Identifier: Apache-2.0
// pobi-family: scan
// pobi-launch: <<<3, 32>>>([3 * 80] 0..9, [3 * 80], 80)
// pobi-variant: -DDTYPE=int

#define DTYPE float

// One warp takes a row, 32 elements at a time.
__global__ void cumulative_sum(const DTYPE* x, DTYPE* y, int width) {
  int lane = threadIdx.x;
  DTYPE carry = 0;
  for (int start = 0; start < width; start += 32) {
    int j = start + lane;
    DTYPE sum = j < width ? x[blockIdx.x * width + j] : 0;
    for (int offset = 1; offset < 32; offset *= 2) {
      DTYPE earlier = __shfl_up_sync(0xffffffff, sum, offset);
      if (lane >= offset) sum += earlier;
    }
    if (j < width) y[blockIdx.x * width + j] = carry + sum;
    carry += __shfl_sync(0xffffffff, sum, 31);
  }
}
