// SPDX-License-Identifier: Apache-2.0
// pobi-family: experts
// pobi-launch: <<<1, 32>>>([26 * 8] -3..3, [26], [26 * 2], [8] 0, 26, 8)

// Sends each token to its two best experts, and counts their load.
__global__ void route_top_two(const float* logits, int2* chosen, float* weights, int* load, int tokens,
                              int experts) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= tokens) return;
  const float* z = logits + t * experts;
  int first = z[1] > z[0], second = 1 - first;
  for (int e = 2; e < experts; e++) {
    if (z[e] > z[first]) {
      second = first, first = e;
    } else if (z[e] > z[second]) {
      second = e;
    }
  }
  float share = 1.0f / (1.0f + expf(z[second] - z[first]));
  chosen[t] = make_int2(first, second);
  weights[2 * t] = share;
  weights[2 * t + 1] = 1.0f - share;
  atomicAdd(&load[first], 1);
  atomicAdd(&load[second], 1);
}
