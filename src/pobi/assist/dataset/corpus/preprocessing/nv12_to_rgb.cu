// SPDX-License-Identifier: Apache-2.0
// pobi-family: preprocessing
// pobi-launch: <<<(1, 2), (16, 4)>>>([6 * 14] 16..235, [3 * 14] 16..240, [6 * 14], 6, 14)

__device__ unsigned char to_byte(int fixed) { return min(max((fixed + 128) >> 8, 0), 255); }

// BT.601, in fixed point. Each square of four pixels shares its two chroma bytes.
__global__ void nv12_to_rgb(const unsigned char* luma, const unsigned char* chroma, uchar4* out, int height,
                            int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const unsigned char* pair = chroma + y / 2 * width + (x & ~1);
  int light = 298 * (luma[y * width + x] - 16), u = pair[0] - 128, v = pair[1] - 128;
  out[y * width + x] = make_uchar4(to_byte(light + 409 * v), to_byte(light - 100 * u - 208 * v),
                                   to_byte(light + 516 * u), 255);
}
