// SPDX-License-Identifier: Apache-2.0
// pobi-family: optimizer
// pobi-launch: <<<2, 64>>>([90], [90], [90] 0.3..1, [90] -0.3..0.3, 0.05, 0.9, 90)
// pobi-variant: -DCENTERED=0

#define CENTERED 1

__global__ void rmsprop(float* weights, const float* gradients, float* squares, float* means, float rate,
                        float alpha, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float g = gradients[i];
  float variance = squares[i] += (1.0f - alpha) * (g * g - squares[i]);
  if (CENTERED) {
    means[i] += (1.0f - alpha) * (g - means[i]);
    variance -= means[i] * means[i];
  }
  weights[i] -= rate * g * rsqrtf(variance + 1e-8f);
}
