// SPDX-License-Identifier: Apache-2.0
// pobi-family: metrics
// pobi-launch: <<<2, 64>>>([110] 0..4, [110] 0..5, [25] 0, 5, 110)

// A label past the last class marks a pixel to ignore.
__global__ void confusion_matrix(const unsigned char* predicted, const unsigned char* labels, int* counts,
                                 int classes, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && labels[i] < classes) atomicAdd(&counts[labels[i] * classes + predicted[i]], 1);
}
