// Softmax over the channels. kTeam threads share each sum: a warp where the channels are neighbours, else
// one.
#pragma once

#include "pobi/libs/dnn/sums.h"

namespace pobi::libs::dnn {

template <int kTeam>
struct Line {
  // Threads past the end have no elements, but still take part in their warp's sums.
  __device__ explicit Line(const Channels& shape) : step(shape.inner) {
    const Index line = (Index(blockIdx.x) * blockDim.x + threadIdx.x) / kTeam;
    count = line < Index(shape.outer) * shape.inner ? shape.count : 0;
    first = Index(unsigned(line) / shape.inner) * shape.count * shape.inner + unsigned(line) % shape.inner;
  }

  template <class Body>
  __device__ void for_each(Body body) const {
    for (Index channel = threadIdx.x % kTeam; channel < count; channel += kTeam) {
      body(first + channel * (kTeam > 1 ? 1 : step));
    }
  }

  template <class W>
  __device__ W total(W own) const {
    return kTeam > 1 ? sum_lanes(own) : own;
  }

  Index first;
  int count, step;
};

template <class T, int kTeam, class W = Wide<T>>
__global__ void softmax(Channels shape, bool is_logarithm, const T* x, T* y) {
  const Line<kTeam> line(shape);
  W top = -__builtin_inff(), sum = 0;
  line.for_each([&](Index at) { top = fmax(top, W(x[at])); });
  for (int gap = kTeam / 2; gap > 0; gap /= 2) top = fmax(top, __shfl_xor_sync(~0u, top, gap));
  line.for_each([&](Index at) { sum += exp(W(x[at]) - top); });
  sum = line.total(sum);
  const W logarithm = log(sum);
  line.for_each([&](Index at) {
    const W shifted = W(x[at]) - top;
    y[at] = is_logarithm ? shifted - logarithm : exp(shifted) / sum;
  });
}

template <class T, int kTeam, class W = Wide<T>>
__global__ void softmax_backward(Channels shape, bool is_logarithm, const T* y, const T* dy, T* dx) {
  const Line<kTeam> line(shape);
  W sum = 0;
  line.for_each([&](Index at) { sum += W(dy[at]) * (is_logarithm ? 1 : W(y[at])); });
  sum = line.total(sum);
  line.for_each([&](Index at) {
    dx[at] = is_logarithm ? W(dy[at]) - exp(W(y[at])) * sum : W(y[at]) * (W(dy[at]) - sum);
  });
}

}  // namespace pobi::libs::dnn
