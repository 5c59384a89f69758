#include "libs/cudnn/elementwise.h"

#include <numeric>

namespace pobi::libs::cudnn {
namespace {

constexpr size_t kOperands = 4;  // the result, and then the inputs

// The fewest axes that describe the operands, in the order of the result's memory.
struct Walk {
  explicit Walk(const std::vector<Tensor>& tensors) : count(tensors.size()) {
    const Tensor& result = tensors[0];
    std::vector<int> order(result.rank());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int a, int b) { return result.steps[a] < result.steps[b]; });
    axes.count = result.count();
    for (size_t place = 0; place < count; ++place) operands[place].data = tensors[place].array.data;
    for (const int axis : order) {
      if (result.sizes[axis] > 1) add_axis(tensors, axis);
    }
  }

  bool is_flat() const {
    const auto has_no_gaps = [](const dnn::Strided& operand) { return operand.step[0] == 1; };
    return axes.rank == 0 || (axes.rank == 1 && std::all_of(operands, operands + count, has_no_gaps));
  }

  void add_axis(const std::vector<Tensor>& tensors, int axis) {
    bool goes_on = axes.rank > 0;
    for (size_t place = 0; place < count; ++place) {
      Index* const steps = operands[place].step;
      steps[axes.rank] = tensors[place].sizes[axis] > 1 ? tensors[place].steps[axis] : 0;
      goes_on = goes_on && steps[axes.rank] == steps[axes.rank - 1] * axes.size[axes.rank - 1];
    }
    if (!goes_on) axes.size[axes.rank++] = 1;
    axes.size[axes.rank - 1] *= tensors[0].sizes[axis];
  }

  const size_t count;
  dnn::Axes axes{};
  dnn::Strided operands[kOperands]{};
};

void require_repeatable(const Tensor& input, const Tensor& result) {
  require(input.rank() == result.rank());
  for (int axis = 0; axis < result.rank(); ++axis) {
    require(input.sizes[axis] == 1 || input.sizes[axis] == result.sizes[axis]);
  }
}

}  // namespace

void apply(Queue& queue, const Operation& operation, const std::vector<Tensor>& inputs, const Tensor& result,
           Blend blend) {
  for (const Tensor& input : inputs) require_repeatable(input, result);
  std::vector<Tensor> tensors{result};
  tensors.insert(tensors.end(), inputs.begin(), inputs.end());
  const Walk walk(tensors);
  const auto type_at = [&](size_t place) { return tensors[std::min(place, tensors.size() - 1)].type(); };
  const Type a = type_at(1), b = type_at(2);
  with_wide_type(a == CUDA_R_64F || b == CUDA_R_64F ? CUDA_R_64F : result.type(), [&](auto zero) {
    using W = decltype(zero);
    const dnn::Factors<W> factors{W(blend.alpha),       W(blend.beta),      W(operation.scale_a),
                                  W(operation.scale_b), W(operation.low),   W(operation.high),
                                  W(operation.slope),   operation.keeps_nan};
    const std::string name = std::string("dnn::") + operation.name;
    launch_items(queue,
                 {"dnn/elementwise.h", "dnn::map", {name, type_of<W>(), result.type(), a, b, walk.is_flat()}},
                 walk.axes.count, walk.axes, factors, walk.operands[0], walk.operands[1], walk.operands[2],
                 walk.operands[3]);
  });
}

Tensor scratch(Queue& queue, Tensor shape) {
  shape.array.data = queue.scratch(shape.span() * size_of(shape.type()));
  return shape;
}

Tensor arranged(Queue& queue, const Tensor& given, const Tensor& wanted) {
  if (given.is_laid_out_as(wanted)) return given;
  const Tensor made = scratch(queue, wanted);
  copy(queue, given, made);
  return made;
}

void produce(Queue& queue, const Tensor& result, const Tensor& wanted, Blend blend,
             const std::function<void(const Tensor&)>& write) {
  if (blend.is_plain() && result.is_laid_out_as(wanted)) return write(result);
  const Tensor made = scratch(queue, wanted);
  write(made);
  copy(queue, made, result, blend);
}

Operation Activation::forward() const {
  const bool keeps_nan = nans == CUDNN_PROPAGATE_NAN;
  switch (mode) {
    case CUDNN_ACTIVATION_SIGMOID: return {"Sigmoid"};
    case CUDNN_ACTIVATION_RELU: return {"Relu", 0, kInfinity, 0, keeps_nan};
    case CUDNN_ACTIVATION_TANH: return {"Tanh"};
    case CUDNN_ACTIVATION_CLIPPED_RELU: return {"Relu", 0, coefficient, 0, keeps_nan};
    case CUDNN_ACTIVATION_ELU: return {"Elu", 0, 0, coefficient};
    case CUDNN_ACTIVATION_SWISH: return {"Swish", 0, 0, swish_beta};
    default: return {"Same"};
  }
}

Operation Activation::backward() const {
  Operation operation = forward();
  constexpr const char* kNames[] = {"SigmoidGradient", "ReluGradient", "TanhGradient", "ReluGradient",
                                    "EluGradient",     "Same",         "SwishGradient"};
  operation.name = kNames[mode];
  return operation;
}

namespace {

void transform(cudnnHandle_t handle, Factors factors, const Tensor& x, const Tensor& y) {
  require(x.sizes == y.sizes);
  Queue queue(binding(handle));
  copy(queue, x, y, factors.of(y));
}

void add(cudnnHandle_t handle, Factors factors, const Tensor& added, const Tensor& result) {
  require(added.type() == result.type());
  Queue queue(binding(handle));
  copy(queue, added, result, factors.of(result));
}

void fill(cudnnHandle_t handle, const Tensor& y, const void* value) {
  Queue queue(binding(handle));
  apply(queue, {"One"}, {}, y, {load_number({value, y.type()}).re});
}

void scale(cudnnHandle_t handle, const Tensor& y, const void* alpha) {
  Queue queue(binding(handle));
  apply(queue, {"One"}, {}, y, {0, factor(alpha, y.type())});
}

struct Combination {
  cudnnOpTensorOp_t operation = CUDNN_OP_TENSOR_ADD;
  cudnnDataType_t computed = CUDNN_DATA_FLOAT;
  cudnnNanPropagation_t nans = CUDNN_NOT_PROPAGATE_NAN;
};

void set_combination(cudnnOpTensorDescriptor_t handle, cudnnOpTensorOp_t operation, cudnnDataType_t computed,
                     cudnnNanPropagation_t nans) {
  find<Combination>(handle) = {up_to(CUDNN_OP_TENSOR_NOT, operation), computed,
                               up_to(CUDNN_PROPAGATE_NAN, nans)};
}

void get_combination(cudnnOpTensorDescriptor_t handle, cudnnOpTensorOp_t* operation,
                     cudnnDataType_t* computed, cudnnNanPropagation_t* nans) {
  const Combination& combination = find<Combination>(handle);
  give(operation, combination.operation);
  give(computed, combination.computed);
  give(nans, combination.nans);
}

void combine(cudnnHandle_t handle, cudnnOpTensorDescriptor_t how, const void* scale_a, const Tensor& a,
             const void* scale_b, cudnnTensorDescriptor_t b_shape, const void* b, const void* beta,
             const Tensor& c) {
  constexpr const char* kNames[] = {"Add", "Multiply", "Least", "Greatest", "Root", "Complement"};
  const Combination& combination = find<Combination>(how);
  Operation operation{kNames[combination.operation]};
  operation.keeps_nan = combination.nans == CUDNN_PROPAGATE_NAN;
  operation.scale_a = factor(scale_a, c.type());
  std::vector<Tensor> inputs{a};
  if (combination.operation < CUDNN_OP_TENSOR_SQRT) {
    operation.scale_b = factor(scale_b, c.type());
    inputs.push_back(tensor(b_shape, b));
  }
  Queue queue(binding(handle));
  apply(queue, operation, inputs, c, {1, factor(beta, c.type())});
}

void set_activation(cudnnActivationDescriptor_t handle, cudnnActivationMode_t mode,
                    cudnnNanPropagation_t nans, double coefficient) {
  Activation& activation = find<Activation>(handle);
  activation = {up_to(CUDNN_ACTIVATION_SWISH, mode), up_to(CUDNN_PROPAGATE_NAN, nans), coefficient,
                activation.swish_beta};
}

void get_activation(cudnnActivationDescriptor_t handle, cudnnActivationMode_t* mode,
                    cudnnNanPropagation_t* nans, double* coefficient) {
  const Activation& activation = find<Activation>(handle);
  give(mode, activation.mode);
  give(nans, activation.nans);
  give(coefficient, activation.coefficient);
}

void activate(cudnnHandle_t handle, const Operation& operation, Factors factors,
              const std::vector<Tensor>& inputs, const Tensor& result) {
  for (const Tensor& input : inputs) require_alike(result, {input});
  Queue queue(binding(handle));
  apply(queue, operation, inputs, result, factors.of(result));
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/elementwise.inc"
