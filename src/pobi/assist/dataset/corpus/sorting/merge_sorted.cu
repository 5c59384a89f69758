// SPDX-License-Identifier: Apache-2.0
// pobi-family: sorting
// pobi-launch: <<<2, 64>>>([45] 0..99 sorted, [60] 0..99 sorted, [105], 45, 60)

// Each thread finds where its diagonal crosses the path of the merge.
__global__ void merge_sorted(const int* a, const int* b, int* out, int a_size, int b_size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= a_size + b_size) return;
  int low = max(0, i - b_size), high = min(i, a_size);
  while (low < high) {
    int middle = (low + high) >> 1;
    if (a[middle] <= b[i - 1 - middle]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  bool takes_a = low < a_size && (i - low >= b_size || a[low] <= b[i - low]);
  out[i] = takes_a ? a[low] : b[i - low];
}
