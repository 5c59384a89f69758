// SPDX-License-Identifier: Apache-2.0
// pobi-family: preprocessing
// pobi-launch: <<<3, 32>>>([3 * 17], [20 * 17] 0..0.3, [3 * 20], 17, 20)

// From one frame's spectrum in each block to decibels in mel bands.
__global__ void log_mel(const float2* spectra, const float* filters, float* out, int bins, int bands) {
  int band = threadIdx.x;
  if (band >= bands) return;
  float power = 0.0f;
  for (int k = 0; k < bins; k++) {
    float2 z = spectra[blockIdx.x * bins + k];
    power += filters[band * bins + k] * (z.x * z.x + z.y * z.y);
  }
  out[blockIdx.x * bands + band] = 10.0f * log10f(fmaxf(power, 1e-10f));
}
