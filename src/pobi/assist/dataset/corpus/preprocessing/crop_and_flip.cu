// SPDX-License-Identifier: Apache-2.0
// pobi-family: preprocessing
// pobi-launch: <<<3, (8, 6)>>>([3 * 10 * 12], [3] 0..4, [3] 0..1, [3 * 6 * 8], 10, 12)

// Each image has its own corner, and may be mirrored. The block has the shape of the crop.
__global__ void crop_and_flip(const float* images, const int2* corners, const bool* flips, float* out,
                              int height, int width) {
  int2 corner = corners[blockIdx.x];
  int x = flips[blockIdx.x] ? blockDim.x - 1 - threadIdx.x : threadIdx.x;
  float value = images[(blockIdx.x * height + corner.y + threadIdx.y) * width + corner.x + x];
  out[(blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = value;
}
