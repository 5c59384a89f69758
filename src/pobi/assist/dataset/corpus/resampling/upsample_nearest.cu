// SPDX-License-Identifier: Apache-2.0
// pobi-family: resampling
// pobi-launch: <<<3, 64>>>([4 * 5], [12 * 15], 5, 3, 180)
// pobi-variant: -DDTYPE=char

#define DTYPE float

__global__ void upsample_nearest(const DTYPE* x, DTYPE* y, int width, int factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int row = i / (width * factor), column = i % (width * factor);
  y[i] = x[row / factor * width + column / factor];
}
