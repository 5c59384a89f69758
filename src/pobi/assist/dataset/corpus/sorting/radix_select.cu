// SPDX-License-Identifier: Apache-2.0
// pobi-family: sorting
// pobi-launch: <<<2, 32>>>([2 * 32] 0..4095, [2], 5, 12)

// The k-th largest of a warp's 32 keys, found bit by bit from the top.
__global__ void radix_select(const unsigned* keys, unsigned* selected, int k, int bits) {
  unsigned key = keys[blockIdx.x * 32 + threadIdx.x], prefix = 0;
  for (int bit = bits - 1; bit >= 0; bit--) {
    unsigned trial = prefix | 1u << bit;
    if (__popc(__ballot_sync(0xffffffff, key >= trial)) >= k) prefix = trial;
  }
  if (threadIdx.x == 0) selected[blockIdx.x] = prefix;
}
