// SPDX-License-Identifier: Apache-2.0
// pobi-family: elementwise
// pobi-launch: <<<2, 64>>>([3 * 7], [5 * 7], [3 * 5 * 7], 7, 0, 1, 0, 7, 1, 5, 7, 105)

// A stride of 0 repeats an operand along that axis.
__global__ void broadcast_multiply(const float* a, const float* b, float* out, int3 a_strides, int3 b_strides,
                                   int height, int width, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int x = i / (height * width), y = i / width % height, z = i % width;
  float left = a[x * a_strides.x + y * a_strides.y + z * a_strides.z];
  out[i] = left * b[x * b_strides.x + y * b_strides.y + z * b_strides.z];
}
