// SPDX-License-Identifier: Apache-2.0
// pobi-family: normalization
// pobi-launch: <<<(1, 7), 32>>>([7 * 30] -3..3, [7 * 30], 30, 2, 0.1, 0.75)

// Divides by a power of the energy in the neighbouring channels. The grid's rows are the channels.
__global__ void local_response_norm(const float* x, float* y, int area, int radius, float alpha, float beta) {
  int pixel = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y, channels = gridDim.y;
  if (pixel >= area) return;
  float energy = 0.0f;
  for (int k = max(c - radius, 0); k <= min(c + radius, channels - 1); k++) {
    energy += x[k * area + pixel] * x[k * area + pixel];
  }
  y[c * area + pixel] = x[c * area + pixel] * powf(1.0f + alpha * energy / (2 * radius + 1), -beta);
}
