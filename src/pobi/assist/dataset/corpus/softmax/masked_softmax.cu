// SPDX-License-Identifier: Apache-2.0
// pobi-family: softmax
// pobi-launch: <<<6, 32>>>([6 * 28] -8..8, [6] 1..28, 0.5, 28)

// For rows of up to 32 scores, which stay in registers. Those past a row's length become 0.
__global__ void masked_softmax(float* scores, const int* lengths, float scale, int width) {
  int lane = threadIdx.x, i = blockIdx.x * width + lane;
  bool counts = lane < lengths[blockIdx.x];
  float score = counts ? scores[i] * scale : -1e30f, top = score;
  for (int mask = 1; mask < 32; mask <<= 1) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, mask));
  float weight = counts ? __expf(score - top) : 0.0f, sum = weight;
  for (int mask = 1; mask < 32; mask <<= 1) sum += __shfl_xor_sync(0xffffffff, sum, mask);
  if (lane < width) scores[i] = weight / sum;
}
