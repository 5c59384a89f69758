// SPDX-License-Identifier: Apache-2.0
// pobi-family: optimizer
// pobi-launch: <<<2, 64>>>([110], [110], [110], 0.01, 0.9, 0.99, 110)

// Every weight moves by the same amount, in the direction of a blend of gradient and momentum.
__global__ void lion(float* weights, const float* gradients, float* momentum, float rate, float beta1,
                     float beta2, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    weights[i] -= copysignf(rate, beta1 * momentum[i] + (1.0f - beta1) * gradients[i]);
    momentum[i] = beta2 * momentum[i] + (1.0f - beta2) * gradients[i];
  }
}
