// SPDX-License-Identifier: Apache-2.0
// pobi-family: elementwise
// pobi-launch: <<<2, 64>>>([100], [100], [100], 7.5, 0.6, 0.7, 100)

// One step of a diffusion sampler, with classifier-free guidance.
__global__ void ddim_step(float* x, const float* plain, const float* guided, float guidance, float alpha,
                          float next_alpha, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float noise = plain[i] + guidance * (guided[i] - plain[i]);
  float clean = (x[i] - sqrtf(1.0f - alpha) * noise) * rsqrtf(alpha);
  x[i] = sqrtf(next_alpha) * clean + sqrtf(1.0f - next_alpha) * noise;
}
