// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<2, 64>>>([110] -3..3, [110], [110], [110], [110], 110)

__global__ void swiglu_backward(const float* gate, const float* up, const float* dy, float* dgate, float* dup,
                                int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sigmoid = 1.0f / (1.0f + expf(-gate[i]));
  float activated = gate[i] * sigmoid;
  dup[i] = dy[i] * activated;
  dgate[i] = dy[i] * up[i] * (sigmoid + activated * (1.0f - sigmoid));
}
