// SPDX-License-Identifier: Apache-2.0
// pobi-family: decoding
// pobi-launch: <<<3, 32>>>([3 * 45] -5..5, [3 * 45] 0..2, 45, 1.3, 0.2, 0.8)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Discourages the tokens that were seen already, and applies a temperature.
__global__ void repetition_penalty(DTYPE* logits, const int* counts, int vocabulary, float penalty,
                                   float per_use, float temperature) {
  for (int token = threadIdx.x; token < vocabulary; token += blockDim.x) {
    int i = blockIdx.x * vocabulary + token;
    float logit = float(logits[i]);
    if (counts[i] > 0) logit = (logit > 0.0f ? logit / penalty : logit * penalty) - per_use * counts[i];
    logits[i] = DTYPE(logit / temperature);
  }
}
