// SPDX-License-Identifier: Apache-2.0
// pobi-family: position
// pobi-launch: <<<12, 32>>>([12 * 30], [16], 30, 8)

// Adds a learned bias for the distance to each key. Near ones have a bucket each, and far ones share.
__global__ void relative_position_bias(float* scores, const float* table, int keys, int buckets) {
  for (int key = threadIdx.x; key < keys; key += blockDim.x) {
    int offset = key - (int)blockIdx.x, distance = abs(offset);
    int bucket = distance < 4 ? distance : min(33 - __clz(distance), buckets - 1);
    scores[blockIdx.x * keys + key] += table[offset > 0 ? buckets + bucket : bucket];
  }
}
