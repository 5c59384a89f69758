// SPDX-License-Identifier: Apache-2.0
// pobi-family: layout
// pobi-launch: <<<2, 64>>>([8 * 3 * 5], [2 * 6 * 10], 3, 5, 2, 120)

// Moves groups of channels into squares of pixels.
__global__ void pixel_shuffle(const float* x, float* y, unsigned height, unsigned width, unsigned factor,
                              unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned column = i % (width * factor), rest = i / (width * factor);
  unsigned row = rest % (height * factor), plane = rest / (height * factor);
  unsigned channel = (plane * factor + row % factor) * factor + column % factor;
  y[i] = x[(channel * height + row / factor) * width + column / factor];
}
