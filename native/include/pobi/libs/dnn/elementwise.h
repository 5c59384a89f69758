// One kernel for every elementwise operation, on operands of any layout.
#pragma once

#include "pobi/libs/dnn/shapes.h"
#include "pobi/libs/grid.h"

namespace pobi::libs::dnn {

template <class W>
__device__ W sigmoid(W x) {
  return 1 / (1 + exp(-x));
}

template <class W>
__device__ W larger(W a, W b, bool keeps_nan) {
  return keeps_nan && (a != a || b != b) ? a + b : fmax(a, b);
}

template <class W>
__device__ W smaller(W a, W b, bool keeps_nan) {
  return -larger(-a, -b, keeps_nan);
}

template <class W>
__device__ W rectify(W x, const Factors<W>& f) {
  if (x != x) return f.keeps_nan ? x : f.low;
  return x > f.low ? fmin(x, f.high) : f.slope == 0 ? f.low : f.low + f.slope * (x - f.low);
}

template <class W>
__device__ W swish_slope(W scaled) {
  const W gate = sigmoid(scaled);
  return gate * (1 + scaled * (1 - gate));
}

#define POBI_OPERATION(Name, inputs, value)                      \
  struct Name {                                                  \
    static constexpr int kInputs = inputs;                       \
    template <class W>                                           \
    static __device__ W of(W a, W b, W c, const Factors<W>& f) { \
      return value;                                              \
    }                                                            \
  };

POBI_OPERATION(One, 0, 1)
POBI_OPERATION(Same, 1, a)
POBI_OPERATION(Add, 2, a + b)
POBI_OPERATION(Subtract, 2, a - b)
POBI_OPERATION(Multiply, 2, a* b)
POBI_OPERATION(Divide, 2, a / b)
POBI_OPERATION(Least, 2, smaller(a, b, f.keeps_nan))
POBI_OPERATION(Greatest, 2, larger(a, b, f.keeps_nan))
POBI_OPERATION(Root, 1, sqrt(a))
POBI_OPERATION(Complement, 1, 1 - a)
POBI_OPERATION(Sigmoid, 1, sigmoid(a))
POBI_OPERATION(Tanh, 1, tanh(a))
POBI_OPERATION(Relu, 1, rectify(a, f))
POBI_OPERATION(Elu, 1, a > 0 ? a : f.slope * expm1(a))
POBI_OPERATION(Swish, 1, a* sigmoid(f.slope* a))

// Here a is the gradient of the output, b the output and c the input.
POBI_OPERATION(SigmoidGradient, 2, a * b * (1 - b))
POBI_OPERATION(TanhGradient, 2, a * (1 - b * b))
POBI_OPERATION(ReluGradient, 2, b > f.low && b < f.high ? a : 0)
POBI_OPERATION(EluGradient, 3, c > 0 ? a : a * (b + f.slope))
POBI_OPERATION(SwishGradient, 3, a* swish_slope(f.slope* c))

#undef POBI_OPERATION

template <bool kIsFlat, class T>
__device__ T& element(const Axes& axes, const Strided& operand, unsigned item) {
  if (kIsFlat) return static_cast<T*>(operand.data)[item];
  Index offset = 0;
#pragma unroll
  for (int axis = 0; axis < kMostAxes; ++axis) {
    if (axis >= axes.rank) break;
    const bool is_last = axis + 1 == axes.rank;
    offset += (is_last ? item : item % axes.size[axis]) * operand.step[axis];
    if (!is_last) item /= axes.size[axis];
  }
  return static_cast<T*>(operand.data)[offset];
}

// What has a factor of zero is not read, since PyTorch passes unwritten memory so. c has the type of b.
template <class Operation, class W, class Out, class A, class B, bool kIsFlat>
__global__ void map(Axes axes, Factors<W> f, Strided result, Strided a, Strided b, Strided c) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= axes.count) return;
  constexpr int kInputs = Operation::kInputs;
  const W first =
      kInputs > 0 && f.scale_a != 0 ? f.scale_a * convert<W>(element<kIsFlat, A>(axes, a, item)) : 0;
  const W second =
      kInputs > 1 && f.scale_b != 0 ? f.scale_b * convert<W>(element<kIsFlat, B>(axes, b, item)) : 0;
  const W third = kInputs > 2 ? convert<W>(element<kIsFlat, B>(axes, c, item)) : 0;
  Out& target = element<kIsFlat, Out>(axes, result, item);
  W value = f.alpha * Operation::of(first, second, third, f);
  if (f.beta != 0) value += f.beta * convert<W>(target);
  target = convert<Out>(value);
}

}  // namespace pobi::libs::dnn
