// The convolutions of the legacy API. Every algorithm that it names is the same engine here.
#include "libs/cudnn/channels.h"
#include "libs/cudnn/convolution.h"

namespace pobi::libs::cudnn {
namespace {

struct Settings {
  Sliding sliding;
  cudnnDataType_t computed = CUDNN_DATA_FLOAT;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  int groups = 1;
};

void set_convolution(cudnnConvolutionDescriptor_t handle, const Sizes& pad, const Sizes& stride,
                     const Sizes& dilation, cudnnConvolutionMode_t mode, cudnnDataType_t computed) {
  const Sliding sliding{pad, pad, stride, dilation,
                        up_to(CUDNN_CROSS_CORRELATION, mode) == CUDNN_CONVOLUTION};
  sliding.check();
  Settings& settings = find<Settings>(handle);
  settings.sliding = sliding;
  settings.computed = computed;
}

void get_convolution(cudnnConvolutionDescriptor_t handle, int room, int* rank, int* pad, int* stride,
                     int* dilation, cudnnConvolutionMode_t* mode, cudnnDataType_t* computed) {
  const Settings& settings = find<Settings>(handle);
  give_sizes(settings.sliding.pad_before, room, pad);
  give_sizes(settings.sliding.stride, room, stride);
  give_sizes(settings.sliding.dilation, room, dilation);
  give(rank, settings.sliding.stride.size());
  give(mode, settings.sliding.is_flipped ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION);
  give(computed, settings.computed);
}

void get_convolution(cudnnConvolutionDescriptor_t handle, std::initializer_list<int*> pad,
                     std::initializer_list<int*> stride, std::initializer_list<int*> dilation,
                     cudnnConvolutionMode_t* mode, cudnnDataType_t* computed) {
  const Sliding& sliding = find<Settings>(handle).sliding;
  give_each(sliding.pad_before, pad);
  give_each(sliding.stride, stride);
  give_each(sliding.dilation, dilation);
  get_convolution(handle, 0, nullptr, nullptr, nullptr, nullptr, mode, computed);
}

void set_groups(cudnnConvolutionDescriptor_t handle, int groups) {
  require(groups > 0);
  find<Settings>(handle).groups = groups;
}

Sizes output_sizes(cudnnConvolutionDescriptor_t handle, const Tensor& x, const Tensor& w) {
  const Settings& settings = find<Settings>(handle);
  const Sizes sizes = settings.sliding.output_sizes(x, w);
  require(x.sizes[1] == w.sizes[1] * settings.groups);
  return sizes;
}

Convolution describe(Direction direction, cudnnConvolutionDescriptor_t handle, const Tensor& x,
                     const Tensor& w, const Tensor& y) {
  const Convolution convolution{direction, x, w, y, find<Settings>(handle).sliding};
  output_sizes(handle, x, w);
  convolution.check();
  return convolution;
}

constexpr int algorithm_count(Direction direction) {
  if (direction == Direction::kForward) return CUDNN_CONVOLUTION_FWD_ALGO_COUNT;
  if (direction == Direction::kData) return CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT;
  return CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT;
}

void check_algorithm(const Convolution& convolution, int algorithm) {
  require(algorithm >= 0 && algorithm < algorithm_count(convolution.direction));
}

void count_algorithms(cudnnHandle_t handle, Direction direction, int* count) {
  binding(handle);
  *count = algorithm_count(direction);
}

// There is nothing to choose between, so nothing is timed.
template <class Result>
void list_algorithms(cudnnHandle_t handle, const Convolution& convolution, int room, int* count,
                     Result* results) {
  binding(handle);
  require(room > 0 && results != nullptr);
  *count = std::min(room, algorithm_count(convolution.direction));
  for (int place = 0; place < *count; ++place) {
    const auto algorithm = static_cast<decltype(Result::algo)>(place);
    results[place] = {algorithm, CUDNN_STATUS_SUCCESS, 0, 0, CUDNN_DETERMINISTIC, CUDNN_DEFAULT_MATH, {}};
  }
}

void size_workspace(cudnnHandle_t handle, const Convolution& convolution, int algorithm, size_t* size) {
  check_algorithm(convolution, algorithm);
  need_no_space(handle, size);
}

void run(cudnnHandle_t handle, Factors factors, int algorithm, Convolution convolution) {
  check_algorithm(convolution, algorithm);
  convolution.blend = factors.of(convolution.result());
  Queue queue(binding(handle));
  convolve(queue, convolution);
}

// y = activation(alpha conv(x) + beta z + bias), rounded once. z may be y.
void run_fused(cudnnHandle_t handle, Factors factors, int algorithm, Convolution convolution, const Tensor& z,
               const Tensor& bias, const Activation& activation) {
  check_algorithm(convolution, algorithm);
  const Tensor y = convolution.y;
  require_alike(y, {z});
  const auto [alpha, beta] = factors.of(y);
  Queue queue(binding(handle));
  const Tensor sums = scratch(queue, y.packed_as(wide_type(y.type()), y.order()));
  copy(queue, bias, sums);
  if (beta != 0) copy(queue, z, sums, {beta, 1});
  convolution.y = sums;
  convolution.blend = {alpha, 1};
  convolve(queue, convolution);
  apply(queue, activation.forward(), {sums}, y);
}

void find_bias_gradient(cudnnHandle_t handle, Factors factors, const Tensor& dy, const Tensor& db) {
  require(db.rank() == dy.rank() && db.rank() > 1 && db.sizes[1] == dy.sizes[1] && db.count() == db.sizes[1]);
  Queue queue(binding(handle));
  const ByChannel channels(queue, dy, false);
  copy(queue, channels.sum(channels.arrange(dy)), db, factors.of(db));
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/convolutions.inc"
