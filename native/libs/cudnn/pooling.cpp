// Pooling.
#include "include/pobi/libs/dnn/pooling.h"

#include "libs/cudnn/convolution.h"

namespace pobi::libs::cudnn {
namespace {

constexpr char kHeader[] = "dnn/pooling.h";

struct Pooling {
  cudnnPoolingMode_t mode = CUDNN_POOLING_MAX;
  cudnnNanPropagation_t nans = CUDNN_NOT_PROPAGATE_NAN;
  Sizes window;
  Sliding sliding;

  // It moves as the filter of a depthwise convolution does.
  Tensor as_filter(Index channels) const {
    Sizes sizes{channels, 1};
    sizes.insert(sizes.end(), window.begin(), window.end());
    return Tensor::packed({}, sizes);
  }

  Sizes output_sizes(const Tensor& x) const {
    require(x.rank() > 2);
    return sliding.output_sizes(x, as_filter(x.sizes[1]));
  }

  // The output's size in space is the program's to choose.
  dnn::Pool between(const Tensor& x, const Tensor& y) const {
    require(size_t(x.rank()) == 2 + window.size() && y.rank() == x.rank() && y.type() == x.type());
    require(y.sizes[0] == x.sizes[0] && y.sizes[1] == x.sizes[1]);
    const dnn::Images taps = as_filter(1).images();
    return {sliding.window(),
            {taps.size[0], taps.size[1], taps.size[2]},
            mode == CUDNN_POOLING_MAX || mode == CUDNN_POOLING_MAX_DETERMINISTIC,
            mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
            nans == CUDNN_PROPAGATE_NAN};
  }
};

void set_pooling(cudnnPoolingDescriptor_t handle, cudnnPoolingMode_t mode, cudnnNanPropagation_t nans,
                 const Sizes& window, const Sizes& pad, const Sizes& stride) {
  const Sliding sliding{pad, pad, stride, Sizes(stride.size(), 1)};
  sliding.check();
  for (const Index size : window) require(size > 0);
  find<Pooling>(handle) = {up_to(CUDNN_POOLING_MAX_DETERMINISTIC, mode), up_to(CUDNN_PROPAGATE_NAN, nans),
                           window, sliding};
}

void get_pooling(cudnnPoolingDescriptor_t handle, int room, cudnnPoolingMode_t* mode,
                 cudnnNanPropagation_t* nans, int* rank, int* window, int* pad, int* stride) {
  const Pooling& pooling = find<Pooling>(handle);
  give_sizes(pooling.window, room, window);
  give_sizes(pooling.sliding.pad_before, room, pad);
  give_sizes(pooling.sliding.stride, room, stride);
  give(mode, pooling.mode);
  give(nans, pooling.nans);
  give(rank, pooling.window.size());
}

void get_pooling(cudnnPoolingDescriptor_t handle, cudnnPoolingMode_t* mode, cudnnNanPropagation_t* nans,
                 std::initializer_list<int*> window, std::initializer_list<int*> pad,
                 std::initializer_list<int*> stride) {
  const Pooling& pooling = find<Pooling>(handle);
  give_each(pooling.window, window);
  give_each(pooling.sliding.pad_before, pad);
  give_each(pooling.sliding.stride, stride);
  get_pooling(handle, 0, mode, nans, nullptr, nullptr, nullptr, nullptr);
}

void pool(cudnnHandle_t handle, const Pooling& pooling, Factors factors, const Tensor& x, const Tensor& y) {
  const dnn::Pool pool = pooling.between(x, y);
  Queue queue(binding(handle));
  produce(queue, y, y, factors.of(y), [&](const Tensor& made) {
    launch_items(queue, {kHeader, "dnn::pool_forward", {y.type()}}, y.count(), pool, x.images(),
                 made.images());
  });
}

// An average needs neither x nor y.
void pool_backward(cudnnHandle_t handle, const Pooling& pooling, Factors factors,
                   cudnnTensorDescriptor_t y_shape, const void* y_data, const Tensor& dy,
                   cudnnTensorDescriptor_t x_shape, const void* x_data, const Tensor& dx) {
  const dnn::Pool pool = pooling.between(dx, dy);
  const Tensor x = pool.takes_greatest ? tensor(x_shape, x_data) : dx;
  const Tensor y = pool.takes_greatest ? tensor(y_shape, y_data) : dy;
  require_alike(dx, {x});
  require_alike(dy, {y});
  Queue queue(binding(handle));
  produce(queue, dx, dx, factors.of(dx), [&](const Tensor& made) {
    launch_items(queue, {kHeader, "dnn::pool_backward", {dx.type()}}, dx.count(), pool, x.images(),
                 y.images(), dy.images(), made.images());
  });
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/pooling.inc"
