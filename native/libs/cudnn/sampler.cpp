// The spatial transformer: affine grids, and bilinear sampling on a grid.
#include "libs/cudnn/elementwise.h"
#include "libs/cudnn/rows.h"

namespace pobi::libs::cudnn {
namespace {

constexpr char kHeader[] = "dnn/sampler.h";

// It describes the output.
struct Transformer : Description {
  Index images() const { return shape().sizes[0]; }
  Index area() const { return shape().product(2, 4); }
  Tensor grid(const void* data) const { return Tensor::packed(at(data).array, {images(), area(), 2}); }
};

void set_transformer(cudnnSpatialTransformerDescriptor_t handle, cudnnSamplerType_t sampler,
                     cudnnDataType_t type, const Sizes& sizes) {
  up_to(CUDNN_SAMPLER_BILINEAR, sampler);
  refuse_unless(sizes.size() == 4, CUDNN_STATUS_NOT_SUPPORTED);
  find<Transformer>(handle).set(type, sizes, CUDNN_TENSOR_NCHW);
}

Rows base_grid(Queue& queue, const Transformer& transformer) {
  const Type type = wide_type(transformer.shape().type());
  const Rows rows{{queue.scratch(transformer.area() * 3 * size_of(type)), type}, transformer.area(), 3};
  launch_items(queue, {kHeader, "dnn::make_base_grid", {type}}, rows.count, int(transformer.sizes[2]),
               int(transformer.sizes[3]), rows.array);
  return rows;
}

Tensor maps(const Transformer& transformer, const void* theta) {
  return Tensor::packed(transformer.at(theta).array, {transformer.images(), 2, 3});
}

Tensor widened(const Tensor& tensor) {
  return tensor.packed_as(wide_type(tensor.type()), Order::kChannelsFirst);
}

void make_grid(cudnnHandle_t handle, const Transformer& transformer, const void* theta, void* data) {
  const Tensor given = maps(transformer, theta), grid = transformer.grid(data);
  Queue queue(binding(handle));
  const Rows base = base_grid(queue, transformer), map{arranged(queue, given, widened(given)).array, 2, 3};
  produce(queue, grid, widened(grid), {}, [&](const Tensor& made) {
    multiply(queue, base.matrix(), map.transposed(6), 3, {made.array, base.count, 2}, false,
             transformer.images());
  });
}

void make_grid_backward(cudnnHandle_t handle, const Transformer& transformer, const void* dgrid,
                        void* dtheta) {
  const Tensor given = transformer.grid(dgrid), result = maps(transformer, dtheta);
  Queue queue(binding(handle));
  const Rows base = base_grid(queue, transformer);
  const Rows points{arranged(queue, given, widened(given)).array, base.count, 2};
  produce(queue, result, widened(result), {}, [&](const Tensor& made) {
    multiply(queue, points.transposed(2 * base.count), base.matrix(), base.count, {made.array, 2, 3}, false,
             transformer.images());
  });
}

// The grid goes by the output's sizes, whatever the descriptor says.
Tensor grid_between(const Tensor& x, const Tensor& y, const void* data) {
  require(x.rank() == 4 && y.rank() == 4 && x.type() == y.type() && data != nullptr);
  require(x.sizes[0] == y.sizes[0] && x.sizes[1] == y.sizes[1]);
  return Tensor::packed({data, y.type()}, {y.sizes[0], y.sizes[2], y.sizes[3], 2});
}

void sample(cudnnHandle_t handle, const Transformer&, Factors factors, const Tensor& x, const void* points,
            const Tensor& y) {
  const Tensor grid = grid_between(x, y, points);
  Queue queue(binding(handle));
  produce(queue, y, y, factors.of(y), [&](const Tensor& made) {
    launch_items(queue, {kHeader, "dnn::sample", {y.type()}}, y.count(), x.images(), grid.array,
                 made.images());
  });
}

void sample_backward(cudnnHandle_t handle, const Transformer&, Factors for_data, const Tensor& x,
                     const Tensor& dx, Factors for_grid, const Tensor& dy, const void* points,
                     void* dpoints) {
  require_alike(x, {dx});
  const Tensor grid = grid_between(x, dy, points), dgrid = grid_between(x, dy, dpoints);
  Queue queue(binding(handle));
  produce(queue, dx, widened(dx), for_data.of(dx), [&](const Tensor& sums) {
    queue.clear(sums.array.data, sums.count() * size_of(sums.type()));
    produce(queue, dgrid, dgrid, for_grid.of(dgrid), [&](const Tensor& made) {
      launch_items(queue, {kHeader, "dnn::sample_backward", {x.type()}}, grid.count() / 2, x.images(),
                   grid.array, dy.images(), sums.images(), made.array);
    });
  });
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/sampler.inc"
