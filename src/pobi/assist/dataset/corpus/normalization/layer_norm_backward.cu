// SPDX-License-Identifier: Apache-2.0
// pobi-family: normalization
// pobi-launch: <<<3, 32>>>([3 * 50] -2..2, [3 * 50], [50] 0.5..1.5, [3] 0.5..2, [3 * 50], [50] 0, [50] 0, 50)

// From the normalised input. One warp takes a row.
__global__ void layer_norm_backward(const float* normal, const float* dy, const float* gamma,
                                    const float* inverse_std, float* dx, float* dgamma, float* dbeta,
                                    int width) {
  int start = blockIdx.x * width;
  float plain = 0.0f, weighted = 0.0f;
  for (int j = threadIdx.x; j < width; j += 32) {
    float g = dy[start + j] * gamma[j];
    plain += g;
    weighted += g * normal[start + j];
  }
  for (int mask = 16; mask > 0; mask /= 2) {
    plain += __shfl_xor_sync(0xffffffff, plain, mask);
    weighted += __shfl_xor_sync(0xffffffff, weighted, mask);
  }
  for (int j = threadIdx.x; j < width; j += 32) {
    int i = start + j;
    dx[i] = inverse_std[blockIdx.x] * (dy[i] * gamma[j] - (plain + normal[i] * weighted) / width);
    atomicAdd(&dgamma[j], dy[i] * normal[i]);
    atomicAdd(&dbeta[j], dy[i]);
  }
}
