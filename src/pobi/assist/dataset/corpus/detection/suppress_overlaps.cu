// SPDX-License-Identifier: Apache-2.0
// pobi-family: detection
// pobi-launch: <<<1, 32>>>([24 * 24] 0..0.56, [24] 0..1, 24, 0.5)

// Greedy non-maximum suppression, for up to 64 boxes in order of score, in one block.
__global__ void suppress_overlaps(const float* iou, bool* keep, int count, float threshold) {
  __shared__ int alive[64];
  for (int j = threadIdx.x; j < count; j += blockDim.x) alive[j] = 1;
  for (int i = 0; i < count; i++) {
    __syncthreads();
    for (int j = i + 1 + threadIdx.x; j < count; j += blockDim.x) {
      if (alive[i] && iou[i * count + j] > threshold) alive[j] = 0;
    }
  }
  __syncthreads();
  for (int j = threadIdx.x; j < count; j += blockDim.x) keep[j] = alive[j];
}
