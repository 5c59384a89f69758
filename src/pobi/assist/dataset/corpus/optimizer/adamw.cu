// SPDX-License-Identifier: Apache-2.0
// pobi-family: optimizer
// pobi-launch: <<<2, 32>>>([100], [100], [100], [100] 0.01..1, 0.1, 0.9, 0.95, 1e-8, 0.1, 7, 100)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

struct Settings {
  float rate, beta1, beta2, eps, decay;
};

__global__ void adamw(float* weights, const DTYPE* gradients, float* m, float* v, Settings s, int step,
                      int n) {
  float first_bias = 1.0f - powf(s.beta1, (float)step), second_bias = 1.0f - powf(s.beta2, (float)step);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float g = float(gradients[i]);
    m[i] = s.beta1 * m[i] + (1.0f - s.beta1) * g;
    v[i] = s.beta2 * v[i] + (1.0f - s.beta2) * g * g;
    weights[i] -= s.rate * (m[i] / first_bias / (sqrtf(v[i] / second_bias) + s.eps) + s.decay * weights[i]);
  }
}
