// SPDX-License-Identifier: Apache-2.0
// pobi-family: recurrent
// pobi-launch: <<<2, SIZE>>>([2 * 4 * SIZE], [SIZE * SIZE] -0.2..0.2, [2 * 4 * SIZE], 4)

#define SIZE 32

// One block runs a whole sequence, with the hidden state in shared memory.
__global__ void elman_sequence(const float* inputs, const float* weight, float* outputs, int steps) {
  __shared__ float hidden[SIZE];
  int j = threadIdx.x;
  hidden[j] = 0.0f;
  for (int t = 0; t < steps; t++) {
    int i = (blockIdx.x * steps + t) * SIZE + j;
    float sum = inputs[i];
    __syncthreads();
    for (int k = 0; k < SIZE; k++) sum += weight[k * SIZE + j] * hidden[k];
    __syncthreads();
    outputs[i] = hidden[j] = tanhf(sum);
  }
}
