// SPDX-License-Identifier: Apache-2.0
// pobi-family: decoding
// pobi-launch: <<<1, 32>>>([20 * 14] 0..3, [20 * 14], [20], 20, 14, 0)

// Drops repeats and blanks from each sequence of best labels.
__global__ void ctc_collapse(const int* path, int* labels, int* lengths, int batch, int steps, int blank) {
  int b = blockIdx.x * blockDim.x + threadIdx.x;
  if (b >= batch) return;
  int count = 0, previous = blank;
  for (int t = 0; t < steps; t++) {
    int label = path[b * steps + t];
    if (label != blank && label != previous) labels[b * steps + count++] = label;
    previous = label;
  }
  lengths[b] = count;
}
