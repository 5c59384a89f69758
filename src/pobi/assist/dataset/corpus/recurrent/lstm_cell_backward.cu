// SPDX-License-Identifier: Apache-2.0
// pobi-family: recurrent
// pobi-launch: <<<2, 32>>>([50] 0.05..0.95, [50], [50], [50], [50], [50], 50)

// From the activated gates: input, forget, candidate and output. `dcell` passes to the step before.
__global__ void lstm_cell_backward(const float4* gates, const float* old_cell, const float* cell,
                                   const float* dhidden, float* dcell, float4* dgates, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 g = gates[i];
  float squashed = tanhf(cell[i]);
  float dc = dcell[i] + dhidden[i] * g.w * (1.0f - squashed * squashed);
  dgates[i] = make_float4(dc * g.z * g.x * (1.0f - g.x), dc * old_cell[i] * g.y * (1.0f - g.y),
                          dc * g.x * (1.0f - g.z * g.z), dhidden[i] * squashed * g.w * (1.0f - g.w));
  dcell[i] = dc * g.y;
}
