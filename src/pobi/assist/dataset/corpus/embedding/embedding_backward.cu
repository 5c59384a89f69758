// SPDX-License-Identifier: Apache-2.0
// pobi-family: embedding
// pobi-launch: <<<3, (16, 4)>>>([11] 0..5, [11 * 20], [6 * 20] 0, 11, 20, 0)

// The padding token learns nothing.
__global__ void embedding_backward(const long long* tokens, const float* dy, float* dtable, int count,
                                   int size, int padding) {
  int t = blockIdx.x * blockDim.y + threadIdx.y;
  if (t >= count || tokens[t] == padding) return;
  for (int d = threadIdx.x; d < size; d += blockDim.x)
    atomicAdd(&dtable[tokens[t] * size + d], dy[t * size + d]);
}
