// SPDX-License-Identifier: Apache-2.0
// pobi-family: random
// pobi-launch: <<<2, 32>>>([50], [2] 0..4294967295, 50)

// Philox 4x32, with ten rounds: four random words from each thread's number.
__global__ void philox(uint4* out, const unsigned* key, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  uint4 c = make_uint4(i, 0, 0, 0);
  unsigned k0 = key[0], k1 = key[1];
  for (int round = 0; round < 10; round++, k0 += 0x9e3779b9u, k1 += 0xbb67ae85u) {
    c = make_uint4(__umulhi(0xcd9e8d57u, c.z) ^ c.y ^ k0, 0xcd9e8d57u * c.z,
                   __umulhi(0xd2511f53u, c.x) ^ c.w ^ k1, 0xd2511f53u * c.x);
  }
  out[i] = c;
}
