// SPDX-License-Identifier: Apache-2.0
// pobi-family: resampling
// pobi-launch: <<<2, 32>>>([8 * 9], [50] -1.2..1.2, [50], 8, 9, 50)

__device__ float pixel_or_zero(const float* image, int y, int x, int height, int width) {
  return y >= 0 && y < height && x >= 0 && x < width ? image[y * width + x] : 0.0f;
}

// Bilinear, at points whose coordinates run from -1 to 1.
__global__ void grid_sample(const float* image, const float2* points, float* out, int height, int width,
                            int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float u = (points[i].x + 1.0f) * 0.5f * (width - 1), v = (points[i].y + 1.0f) * 0.5f * (height - 1);
  float left = floorf(u), top = floorf(v), sum = 0.0f;
  for (int dy = 0; dy < 2; dy++) {
    for (int dx = 0; dx < 2; dx++) {
      float weight = (1.0f - fabsf(left + dx - u)) * (1.0f - fabsf(top + dy - v));
      sum += weight * pixel_or_zero(image, (int)top + dy, (int)left + dx, height, width);
    }
  }
  out[i] = sum;
}
