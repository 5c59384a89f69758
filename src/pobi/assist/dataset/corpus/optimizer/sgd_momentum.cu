// SPDX-License-Identifier: Apache-2.0
// pobi-family: optimizer
// pobi-launch: <<<2, 64>>>([120], [120], [120], 0.1, 0.9, 0.01, 120)
// pobi-variant: -DNESTEROV=1

#define NESTEROV 0

__global__ void sgd_momentum(float* weights, const float* gradients, float* velocity, float rate,
                             float momentum, float decay, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float g = gradients[i] + decay * weights[i];
  velocity[i] = momentum * velocity[i] + g;
  weights[i] -= rate * (NESTEROV ? g + momentum * velocity[i] : velocity[i]);
}
