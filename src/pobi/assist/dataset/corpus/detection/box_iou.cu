// SPDX-License-Identifier: Apache-2.0
// pobi-family: detection
// pobi-launch: <<<6, 32>>>([6] 1..5, [25] 1..5, [6 * 25], 25)

__device__ float overlap(float a, float a_size, float b, float b_size) {
  return fmaxf(fminf(a + a_size, b + b_size) - fmaxf(a, b), 0.0f);
}

// A box is its corner, width and height. One block takes a box of the first list.
__global__ void box_iou(const float4* first, const float4* second, float* out, int count) {
  float4 a = first[blockIdx.x];
  for (int j = threadIdx.x; j < count; j += blockDim.x) {
    float4 b = second[j];
    float common = overlap(a.x, a.z, b.x, b.z) * overlap(a.y, a.w, b.y, b.w);
    out[blockIdx.x * count + j] = common / (a.z * a.w + b.z * b.w - common);
  }
}
