// SPDX-License-Identifier: Apache-2.0
// pobi-family: decoding
// pobi-launch: <<<2, 32>>>([2 * 40] 0..0.05, [2 * 40], 40, 0.7)

// Keeps a token if the likelier ones hold less than `top_p` between them.
__global__ void nucleus_filter(const float* probabilities, float* kept, int vocabulary, float top_p) {
  const float* p = probabilities + blockIdx.x * vocabulary;
  for (int token = threadIdx.x; token < vocabulary; token += blockDim.x) {
    float ahead = 0.0f;
    for (int other = 0; other < vocabulary; other++) ahead += p[other] > p[token] ? p[other] : 0.0f;
    kept[blockIdx.x * vocabulary + token] = ahead < top_p ? p[token] : 0.0f;
  }
}
