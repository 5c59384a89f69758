// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<(3, 3), 32>>>([9 * 10], [7 * 8], [9], 7, 8)

// For one channel with no padding. The grid has the filter's shape, and one warp takes each tap.
__global__ void conv2d_weight_gradient(const float* image, const float* dy, float* dfilter, int out_height,
                                       int out_width) {
  int width = out_width + gridDim.x - 1;
  float sum = 0.0f;
  for (int i = threadIdx.x; i < out_height * out_width; i += 32) {
    sum += dy[i] * image[(i / out_width + blockIdx.y) * width + i % out_width + blockIdx.x];
  }
  for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(0xffffffff, sum, mask);
  if (threadIdx.x == 0) dfilter[blockIdx.y * gridDim.x + blockIdx.x] = sum;
}
