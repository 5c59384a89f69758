// Elementwise operations on tensors of any layout, and copies for the kernels that need a particular one.
#pragma once

#include <limits>

#include "libs/cudnn/tensor.h"

namespace pobi::libs::cudnn {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A structure of include/pobi/libs/dnn/elementwise.h, and its factors.
struct Operation {
  const char* name;
  double low = 0, high = kInfinity, slope = 0;
  bool keeps_nan = true;
  double scale_a = 1, scale_b = 1;
};

// An input is repeated along the axes where its size is one. A third has the type of the second.
void apply(Queue& queue, const Operation& operation, const std::vector<Tensor>& inputs, const Tensor& result,
           Blend blend = {});

inline void copy(Queue& queue, const Tensor& from, const Tensor& to, Blend blend = {}) {
  apply(queue, {"Same"}, {from}, to, blend);
}

// Memory for this call, not cleared.
Tensor scratch(Queue& queue, Tensor shape);

// `given`, or if it differs from `wanted` a copy that does not.
Tensor arranged(Queue& queue, const Tensor& given, const Tensor& wanted);

// `write` overwrites a tensor that is laid out as `wanted`, and that is blended into `result`.
void produce(Queue& queue, const Tensor& result, const Tensor& wanted, Blend blend,
             const std::function<void(const Tensor&)>& write);

// For a kernel with a thread for each item.
template <class... Arguments>
void launch_items(Queue& queue, const KernelName& kernel, Index count, const Arguments&... arguments) {
  const Shape grid{blocks_for(count, kBlockThreads, std::numeric_limits<int>::max()), 1, 1};
  queue.launch(kernel, grid, {kBlockThreads, 1, 1}, arguments...);
}

template <class Action>
void with_wide_type(Type type, Action action) {
  with_type_among<float, double>(wide_type(type), action);
}

struct Activation {
  cudnnActivationMode_t mode = CUDNN_ACTIVATION_IDENTITY;
  cudnnNanPropagation_t nans = CUDNN_NOT_PROPAGATE_NAN;
  double coefficient = 0;
  double swish_beta = 1;

  Operation forward() const;
  Operation backward() const;  // of dy, y and x
};

}  // namespace pobi::libs::cudnn
