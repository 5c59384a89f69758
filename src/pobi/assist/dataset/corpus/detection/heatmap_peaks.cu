// SPDX-License-Identifier: Apache-2.0
// pobi-family: detection
// pobi-launch: <<<(2, 2), (8, 4)>>>([7 * 13] 0..1, [7 * 13], 7, 13, 0.3)

// Keeps the scores that no neighbour exceeds.
__global__ void heatmap_peaks(const float* heat, float* peaks, int height, int width, float least) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float score = heat[y * width + x];
  bool is_peak = score >= least;
  for (int i = max(y - 1, 0); i <= min(y + 1, height - 1); i++) {
    for (int j = max(x - 1, 0); j <= min(x + 1, width - 1); j++) is_peak &= heat[i * width + j] <= score;
  }
  peaks[y * width + x] = is_peak ? score : 0.0f;
}
