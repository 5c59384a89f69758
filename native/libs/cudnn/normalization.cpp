// Batch normalisation.
#include <optional>

#include "libs/cudnn/channels.h"

namespace pobi::libs::cudnn {
namespace {

bool is_by_activation(cudnnBatchNormMode_t mode) {
  return up_to(CUDNN_BATCHNORM_SPATIAL_PERSISTENT, mode) == CUDNN_BATCHNORM_PER_ACTIVATION;
}

void derive(cudnnTensorDescriptor_t derived, const Tensor& x, cudnnBatchNormMode_t mode) {
  const cudnnDataType_t type = x.type() == CUDA_R_64F ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  find<Description>(derived).set(type, statistic_sizes(x, is_by_activation(mode)), CUDNN_TENSOR_NCHW);
}

// What follows the normalisation in the Ex calls.
struct Sequel {
  Sequel() = default;

  Sequel(cudnnBatchNormOps_t steps, cudnnActivationDescriptor_t described, cudnnTensorDescriptor_t z_shape,
         const void* z_data) {
    if (up_to(CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION, steps) == CUDNN_BATCHNORM_OPS_BN) return;
    activation = find<Activation>(described);
    if (activation->mode != CUDNN_ACTIVATION_RELU) refuse_feature("a fused activation other than ReLU");
    if (steps == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) z = tensor(z_shape, z_data);
  }

  std::optional<Activation> activation;
  std::optional<Tensor> z;  // or its gradient
};

struct Statistics {
  Tensor mean, inverse;  // of the standard deviation
};

// A mean and a variance or an inverse deviation, as the program gave them. Both may be null.
struct Pair {
  const void *first, *second;

  bool is_given() const {
    require(!first == !second);
    return first;
  }
};

class Normalization {
 public:
  Normalization(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const Tensor& x,
                cudnnTensorDescriptor_t parameters, double epsilon)
      : queue_(binding(handle)),
        channels_(queue_, x, is_by_activation(mode)),
        parameters_(find<Description>(parameters)),
        epsilon_(epsilon) {
    require_alike(channels_.statistic(), {parameters_.shape()});
    require(epsilon >= CUDNN_BN_MIN_EPSILON);
    x_ = channels_.arrange(x);
  }

  void infer(Factors factors, const Tensor& y, const void* scale, const void* bias, Pair estimates) {
    require_alike(x_, {y});
    write(y, factors.of(y), {read(estimates.first), invert(read(estimates.second))}, scale, bias, {});
  }

  void train(Factors factors, const Tensor& y, const void* scale, const void* bias, double momentum,
             Pair running, Pair saved, const Sequel& sequel) {
    require_alike(x_, {y});
    const bool runs = running.is_given(), saves = saved.is_given();
    const auto [mean, variance] = measure();
    const Statistics statistics{mean, invert(variance)};
    write(y, factors.of(y), statistics, scale, bias, sequel);
    if (runs) {
      const double count = channels_.members(), unbiased = count / std::max(count - 1, 1.0);
      copy(queue_, mean, parameters_.at(running.first), {momentum, 1 - momentum});
      copy(queue_, variance, parameters_.at(running.second), {momentum * unbiased, 1 - momentum});
    }
    if (saves) {
      copy(queue_, mean, parameters_.at(saved.first));
      copy(queue_, statistics.inverse, parameters_.at(saved.second));
    }
  }

  // Returns the gradient before the sequel.
  Tensor undo(const Sequel& sequel, const Tensor& dy, cudnnTensorDescriptor_t y_shape, const void* y) {
    if (!sequel.activation) return dy;
    const Tensor inner = scratch(queue_, channels_.layout());
    apply(queue_, sequel.activation->backward(), {dy, tensor(y_shape, y)}, inner);
    if (sequel.z) copy(queue_, inner, *sequel.z);
    return inner;
  }

  void go_back(Factors for_data, Factors for_parameters, const Tensor& given_dy, const Tensor& dx,
               const void* scale, void* dscale, void* dbias, Pair saved) {
    require_alike(x_, {given_dy, dx});
    const Tensor dy = channels_.arrange(given_dy), scales = read(scale);
    const Statistics statistics = recall(saved);
    const Tensor sum = channels_.sum(dy), moment = channels_.sum(x_, 1, statistics.mean.array, dy.array);
    produce(queue_, dx, channels_.layout(), for_data.of(dx), [&](const Tensor& made) {
      channels_.launch("dnn::normalize_backward", x_.array, dy.array, statistics.mean.array,
                       statistics.inverse.array, scales.array, sum.array, moment.array, made.array);
    });
    apply(queue_, {"Multiply"}, {moment, statistics.inverse}, parameters_.at(dscale), for_parameters.of(dx));
    copy(queue_, sum, parameters_.at(dbias), for_parameters.of(dx));
  }

 private:
  Tensor read(const void* data) { return arranged(queue_, parameters_.at(data), channels_.statistic()); }

  // The variance takes a second pass, since the mean of squares loses it when the mean is large.
  std::pair<Tensor, Tensor> measure() const {
    const Tensor mean = channels_.sum(x_, channels_.members());
    return {mean, channels_.sum(x_, channels_.members(), mean.array)};
  }

  Tensor invert(const Tensor& variance) {
    const Tensor inverse = scratch(queue_, channels_.statistic());
    channels_.launch_each("dnn::invert_deviations", variance.array, Number(epsilon_, inverse.type()),
                          inverse.array);
    return inverse;
  }

  Statistics recall(Pair saved) {
    if (saved.is_given()) return {read(saved.first), read(saved.second)};
    const auto [mean, variance] = measure();
    return {mean, invert(variance)};
  }

  void write(const Tensor& y, Blend blend, const Statistics& statistics, const void* scale, const void* bias,
             const Sequel& sequel) {
    const Tensor scales = read(scale), biases = read(bias);
    produce(queue_, y, channels_.layout(), blend, [&](const Tensor& made) {
      channels_.launch("dnn::normalize", x_.array, statistics.mean.array, statistics.inverse.array,
                       scales.array, biases.array, made.array);
      if (sequel.z) copy(queue_, *sequel.z, made, {1, 1});
      if (sequel.activation) apply(queue_, sequel.activation->forward(), {made}, made);
    });
  }

  Queue queue_;
  const ByChannel channels_;
  const Description parameters_;
  const double epsilon_;
  Tensor x_;
};

void go_back_with_sequel(Normalization&& normalization, const Sequel& sequel, cudnnTensorDescriptor_t y_shape,
                         const void* y, Factors for_data, Factors for_parameters, const Tensor& dy,
                         const Tensor& dx, const void* scale, void* dscale, void* dbias, Pair saved) {
  const Tensor inner = normalization.undo(sequel, dy, y_shape, y);
  normalization.go_back(for_data, for_parameters, inner, dx, scale, dscale, dbias, saved);
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/normalization.inc"
