// SPDX-License-Identifier: Apache-2.0
// pobi-family: decoding
// pobi-launch: <<<2, 32>>>([2 * 14] -9..0, [14 * 14] -4..0, [2 * 14] -4..0, [2 * 14], [2 * 14], 14)

// One step for each sequence: every state finds its best predecessor.
__global__ void viterbi_step(const float* scores, const float* transitions, const float* emissions,
                             float* next, short* came_from, int states) {
  int to = threadIdx.x, start = blockIdx.x * states;
  if (to >= states) return;
  float best = -INFINITY;
  int origin = 0;
  for (int from = 0; from < states; from++) {
    float score = scores[start + from] + transitions[from * states + to];
    if (score > best) best = score, origin = from;
  }
  next[start + to] = best + emissions[start + to];
  came_from[start + to] = origin;
}
