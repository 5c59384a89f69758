// SPDX-License-Identifier: Apache-2.0
// pobi-family: resampling
// pobi-launch: <<<(2, 2), (8, 8)>>>([6 * 7], [13 * 11], 6, 7, 13, 11)
// pobi-variant: -DALIGN_CORNERS=1

#define ALIGN_CORNERS 0

__device__ float source_of(int i, int from, int to) {
  if (ALIGN_CORNERS) return i * (from - 1.0f) / (to - 1.0f);
  return fmaxf((i + 0.5f) * from / to - 0.5f, 0.0f);
}

__global__ void resize_bilinear(const float* image, float* out, int height, int width, int out_height,
                                int out_width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out_width || y >= out_height) return;
  float u = source_of(x, width, out_width), v = source_of(y, height, out_height);
  int x0 = (int)u, y0 = (int)v, x1 = min(x0 + 1, width - 1), y1 = min(y0 + 1, height - 1);
  float upper = image[y0 * width + x0] * (1 - (u - x0)) + image[y0 * width + x1] * (u - x0);
  float lower = image[y1 * width + x0] * (1 - (u - x0)) + image[y1 * width + x1] * (u - x0);
  out[y * out_width + x] = upper + (lower - upper) * (v - y0);
}
