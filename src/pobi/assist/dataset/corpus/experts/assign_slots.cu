// SPDX-License-Identifier: Apache-2.0
// pobi-family: experts
// pobi-launch: <<<1, 32>>>([40] 0..5, [40], 40, 6, 7)

// One thread gives an expert's tokens their slots, in order. Those past its capacity get -1.
__global__ void assign_slots(const int* expert_of, int* slots, int tokens, int experts, int capacity) {
  int expert = blockIdx.x * blockDim.x + threadIdx.x, used = 0;
  if (expert >= experts) return;
  for (int t = 0; t < tokens; t++) {
    if (expert_of[t] == expert) slots[t] = used < capacity ? expert * capacity + used++ : -1;
  }
}
