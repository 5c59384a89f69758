// SPDX-License-Identifier: Apache-2.0
// pobi-family: position
// pobi-launch: <<<4, 32>>>([4] 0..10, [4 * 40], 20)

__global__ void timestep_embedding(const float* times, float* out, int frequencies) {
  float* row = out + blockIdx.x * 2 * frequencies;
  for (int f = threadIdx.x; f < frequencies; f += blockDim.x) {
    float angle = times[blockIdx.x] * expf(-9.21034037f * f / frequencies);
    row[f] = cosf(angle);
    row[frequencies + f] = sinf(angle);
  }
}
