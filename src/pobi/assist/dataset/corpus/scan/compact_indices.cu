// SPDX-License-Identifier: Apache-2.0
// pobi-family: scan
// pobi-launch: <<<2, 32>>>([2 * 70], [2 * 70], [2], 0.3, 70)

// One warp lists, in order, the places in its row that exceed a threshold.
__global__ void compact_indices(const float* x, int* indices, int* counts, float threshold, int width) {
  int lane = threadIdx.x, count = 0;
  for (int start = 0; start < width; start += 32) {
    int j = start + lane;
    bool is_kept = j < width && x[blockIdx.x * width + j] > threshold;
    unsigned kept = __ballot_sync(0xffffffff, is_kept);
    if (is_kept) indices[blockIdx.x * width + count + __popc(kept & ((1u << lane) - 1))] = j;
    count += __popc(kept);
  }
  if (lane == 0) counts[blockIdx.x] = count;
}
