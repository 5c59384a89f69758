// SPDX-License-Identifier: Apache-2.0
// pobi-family: sparse
// pobi-launch: <<<2, 64>>>([24] 0..7, [8] 1..6, [8 * 5], [8 * 5] 0, 24, 5)

// Sends features along each edge, scaled by the degrees of both ends.
__global__ void graph_convolution(const int2* edges, const int* degrees, const float* x, float* y, int count,
                                  int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count * size) return;
  int2 edge = edges[i / size];
  float weight = rsqrtf((float)(degrees[edge.x] * degrees[edge.y]));
  atomicAdd(&y[edge.y * size + i % size], weight * x[edge.x * size + i % size]);
}
