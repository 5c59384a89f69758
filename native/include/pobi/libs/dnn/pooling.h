// Pooling. The gradient is gathered by each element of the input, so it needs no atomics and never varies.
#pragma once

#include "shapes.h"

namespace pobi::libs::dnn {

struct Pool {
  Window window;
  int size[kSpaceAxes];
  bool takes_greatest, counts_padding, keeps_nan;
};

#ifdef __CUDACC__

// The places from `low` up to but not including `high`.
struct Box {
  Place low, high;

  __device__ int volume() const {
    return (high.at[0] - low.at[0]) * (high.at[1] - low.at[1]) * (high.at[2] - low.at[2]);
  }

  template <class Body>
  __device__ void for_each(Body body) const {
    Place place = low;
#pragma unroll 1
    for (place.at[0] = low.at[0]; place.at[0] < high.at[0]; ++place.at[0]) {
#pragma unroll 1
      for (place.at[1] = low.at[1]; place.at[1] < high.at[1]; ++place.at[1]) {
#pragma unroll 1
        for (place.at[2] = low.at[2]; place.at[2] < high.at[2]; ++place.at[2]) body(place);
      }
    }
  }
};

__device__ inline Box inputs_of(const Pool& pool, const Images& x, const Place& output) {
  Box box{output, output};
#pragma unroll
  for (int axis = 0; axis < kSpaceAxes; ++axis) {
    const int start = output.at[axis] * pool.window.stride[axis] - pool.window.pad[axis];
    box.low.at[axis] = max(start, 0);
    box.high.at[axis] = max(min(start + pool.size[axis], x.size[axis]), box.low.at[axis]);
  }
  return box;
}

__device__ inline Box outputs_of(const Pool& pool, const Images& y, const Place& input) {
  Box box{input, input};
#pragma unroll
  for (int axis = 0; axis < kSpaceAxes; ++axis) {
    const int padded = input.at[axis] + pool.window.pad[axis], stride = pool.window.stride[axis];
    box.low.at[axis] = padded < pool.size[axis] ? 0 : (padded - pool.size[axis]) / stride + 1;
    box.high.at[axis] = min(padded / stride + 1, y.size[axis]);
  }
  return box;
}

__device__ inline int divisor(const Pool& pool, const Box& inputs) {
  return pool.counts_padding ? pool.size[0] * pool.size[1] * pool.size[2] : max(inputs.volume(), 1);
}

template <class T, class W = Wide<T>>
__global__ void pool_forward(Pool pool, Images x, Images y) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= y.count()) return;
  const Place output = y.place(item);
  const Box inputs = inputs_of(pool, x, output);
  W result = pool.takes_greatest ? -__builtin_inff() : 0;
  inputs.for_each([&](const Place& place) {
    const W value = x.at<T>(place);
    if (!pool.takes_greatest) result += value;
    if (pool.takes_greatest && (value > result || (pool.keeps_nan && value != value))) result = value;
  });
  y.at<T>(output) = pool.takes_greatest ? result : result / divisor(pool, inputs);
}

// Of equal elements in a window, the first gets the gradient.
template <class T, class W = Wide<T>>
__device__ bool is_first_to_equal(const Images& x, const Box& inputs, const Place& own, W greatest) {
  if (W(x.at<T>(own)) != greatest) return false;
  bool is_found = false, is_own = false;
  inputs.for_each([&](const Place& place) {
    if (is_found || W(x.at<T>(place)) != greatest) return;
    is_found = true;
    is_own = x.offset(place) == x.offset(own);
  });
  return is_own;
}

template <class T, class W = Wide<T>>
__global__ void pool_backward(Pool pool, Images x, Images y, Images dy, Images dx) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= dx.count()) return;
  const Place input = dx.place(item);
  W sum = 0;
  outputs_of(pool, dy, input).for_each([&](const Place& output) {
    const Box inputs = inputs_of(pool, dx, output);
    const W gradient = dy.at<T>(output);
    if (!pool.takes_greatest) sum += gradient / divisor(pool, inputs);
    if (pool.takes_greatest && is_first_to_equal<T>(x, inputs, input, W(y.at<T>(output)))) sum += gradient;
  });
  dx.at<T>(input) = sum;
}

#endif

}  // namespace pobi::libs::dnn
