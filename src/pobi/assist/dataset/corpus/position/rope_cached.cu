// SPDX-License-Identifier: Apache-2.0
// pobi-family: position
// pobi-launch: <<<2, 64>>>([9 * 24], [3 * 12], [3 * 12], [9 * 24], 3, 12, 108)
// pobi-variant: -DBACKWARD=1

#define BACKWARD 0

// Rotates each head's first half against its second, by tables of cosines and sines.
__global__ void rope_cached(const float* x, const float* cosines, const float* sines, float* y, int length,
                            int pairs, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int row = i / pairs, d = i % pairs, entry = row % length * pairs + d;
  float c = cosines[entry], s = BACKWARD ? -sines[entry] : sines[entry];
  int low = row * 2 * pairs + d, high = low + pairs;
  y[low] = x[low] * c - x[high] * s;
  y[high] = x[high] * c + x[low] * s;
}
