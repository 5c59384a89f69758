// SPDX-License-Identifier: Apache-2.0
// pobi-family: detection
// pobi-launch: <<<2, 32>>>([40] 10..60, [40] -0.7..0.7, [40], 64.0, 40)

// From anchors with a centre and a size, and predicted offsets, to corners within the image.
__global__ void decode_boxes(const float4* anchors, const float4* deltas, float4* boxes, float side, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 a = anchors[i], d = deltas[i];
  float x = a.x + d.x * a.z, y = a.y + d.y * a.w;
  float reach_x = 0.5f * a.z * expf(d.z), reach_y = 0.5f * a.w * expf(d.w);
  boxes[i] = make_float4(fmaxf(x - reach_x, 0.0f), fmaxf(y - reach_y, 0.0f), fminf(x + reach_x, side),
                         fminf(y + reach_y, side));
}
