// SPDX-License-Identifier: Apache-2.0
// pobi-family: layout
// pobi-launch: <<<(2, 2), (8, 8)>>>([7 * 9], [13 * 15], 7, 9, 3)
// pobi-variant: -DREFLECT=0

#define REFLECT 1

__device__ int inside(int i, int size) {
  if (REFLECT) return i < 0 ? -i : i >= size ? 2 * size - 2 - i : i;
  return (i + size) % size;
}

// Pads by reflection, or else by wrapping around.
__global__ void pad2d(const float* image, float* out, int height, int width, int pad) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width + 2 * pad && y < height + 2 * pad) {
    out[y * (width + 2 * pad) + x] = image[inside(y - pad, height) * width + inside(x - pad, width)];
  }
}
