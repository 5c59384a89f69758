// Batch normalisation. The y axis of the grid shares out each channel's elements, and leaves a partial sum
// for each of its blocks. kIsLast says that the inner axis has one element, so that lanes take a channel
// each.
#pragma once

#include "pobi/libs/dnn/sums.h"

namespace pobi::libs::dnn {

template <bool kIsLast>
__device__ int own_channel() {
  return kIsLast ? blockIdx.x * kLanes + threadIdx.x : blockIdx.x;
}

template <bool kIsLast, class Body>
__device__ void for_each_in_channel(const Channels& shape, Body body) {
  const unsigned runs = kIsLast ? 1 : (shape.inner + kRun - 1) / kRun, rows = shape.outer * runs;
  for (unsigned row = blockIdx.y * kRows + threadIdx.y; row < rows; row += gridDim.y * kRows) {
    const Index line = Index(row / runs) * shape.count + own_channel<kIsLast>();
    if (kIsLast) {
      body(line);
      continue;
    }
    const int first = row % runs * kRun, length = min(kRun, shape.inner - first);
    for (int start = 0; start < length; start += kLanes) {
      if (start + threadIdx.x < length) body(line * shape.inner + first + start + threadIdx.x);
    }
  }
}

template <bool kIsLast, class W>
__device__ void store_part(const Channels& shape, W sum, W* parts) {
  sum = sum_rows(sum);
  if (!kIsLast) sum = sum_lanes(sum);
  const int channel = own_channel<kIsLast>();
  const bool stores = threadIdx.y == 0 && (kIsLast ? channel < shape.count : threadIdx.x == 0);
  if (stores) parts[Index(blockIdx.y) * shape.count + channel] = sum;
}

// The sum of x, or with a `mean` the sum of (x - mean) times `other`, or times itself if there is none.
template <class T, bool kIsLast, class W = Wide<T>>
__global__ void sum_by_channel(Channels shape, const T* x, const W* mean, const T* other, W* parts) {
  const int channel = own_channel<kIsLast>();
  W sum = 0;
  if (channel < shape.count) {
    const W centre = mean ? mean[channel] : 0;
    for_each_in_channel<kIsLast>(shape, [&](Index at) {
      const W value = W(x[at]) - centre;
      sum += value * (other ? W(other[at]) : mean ? value : 1);
    });
  }
  store_part<kIsLast>(shape, sum, parts);
}

template <class W>
__global__ void total_parts(int channels, const W* parts, int count, W divisor, W* totals) {
  const unsigned channel = blockIdx.x * blockDim.x + threadIdx.x;
  if (channel >= channels) return;
  W sum = 0;
  for (int part = 0; part < count; ++part) sum += parts[Index(part) * channels + channel];
  totals[channel] = sum / divisor;
}

template <class W>
__global__ void invert_deviations(int channels, const W* variance, W epsilon, W* inverse) {
  const unsigned channel = blockIdx.x * blockDim.x + threadIdx.x;
  if (channel < channels) inverse[channel] = 1 / sqrt(variance[channel] + epsilon);
}

template <class T, bool kIsLast, class W = Wide<T>>
__global__ void normalize(Channels shape, const T* x, const W* mean, const W* inverse, const W* scale,
                          const W* bias, T* y) {
  const int channel = own_channel<kIsLast>();
  if (channel >= shape.count) return;
  const W centre = mean[channel], factor = inverse[channel] * scale[channel], shift = bias[channel];
  for_each_in_channel<kIsLast>(shape, [&](Index at) { y[at] = (W(x[at]) - centre) * factor + shift; });
}

// `sum` is that of dy, and `moment` that of (x - mean) dy.
template <class T, bool kIsLast, class W = Wide<T>>
__global__ void normalize_backward(Channels shape, const T* x, const T* dy, const W* mean, const W* inverse,
                                   const W* scale, const W* sum, const W* moment, T* dx) {
  const int channel = own_channel<kIsLast>();
  if (channel >= shape.count) return;
  const W count = W(shape.outer) * shape.inner;
  const W centre = mean[channel], factor = inverse[channel] * scale[channel], shift = sum[channel] / count;
  const W tilt = moment[channel] / count * inverse[channel] * inverse[channel];
  for_each_in_channel<kIsLast>(
      shape, [&](Index at) { dx[at] = (W(dy[at]) - shift - (W(x[at]) - centre) * tilt) * factor; });
}

}  // namespace pobi::libs::dnn
