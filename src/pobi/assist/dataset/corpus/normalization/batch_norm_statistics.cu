// SPDX-License-Identifier: Apache-2.0
// pobi-family: normalization
// pobi-launch: <<<2, 32>>>([12 * 40] -1..2, [40], [40] 0.5..1, 12, 40, 0.1)

// Updates the running mean and variance of each feature from one batch.
__global__ void batch_norm_statistics(const float* x, float* running_mean, float* running_variance, int batch,
                                      int features, float momentum) {
  int f = blockIdx.x * blockDim.x + threadIdx.x;
  if (f >= features) return;
  float sum = 0.0f, squares = 0.0f;
  for (int b = 0; b < batch; b++) {
    float value = x[b * features + f];
    sum += value;
    squares += value * value;
  }
  float mean = sum / batch, variance = (squares - sum * mean) / (batch - 1);
  running_mean[f] += momentum * (mean - running_mean[f]);
  running_variance[f] += momentum * (variance - running_variance[f]);
}
