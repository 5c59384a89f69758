#include "libs/cudnn/channels.h"

#include <climits>

namespace pobi::libs::cudnn {
namespace {

constexpr Index kEnoughBlocks = 512;
constexpr Index kLeastInBlock = 8192;

Shape grid_for(const dnn::Channels& shape) {
  const uint32_t across = blocks_for(shape.count, shape.inner == 1 ? dnn::kLanes : 1, INT_MAX);
  const Index rows = Index(shape.outer) * blocks_for(shape.inner, dnn::kRun, INT_MAX);
  const Index worthwhile = Index(shape.outer) * shape.count * shape.inner / kLeastInBlock;
  const Index wanted = std::max<Index>(std::min(kEnoughBlocks, worthwhile) / across, 1);
  return {across, blocks_for(rows, dnn::kRows, wanted), 1};
}

}  // namespace

dnn::Channels channels_of(const Tensor& layout, bool is_by_activation) {
  require(layout.rank() > 1);
  const int images = layout.sizes[0], channels = layout.sizes[1], area = layout.product(2, layout.rank());
  if (is_by_activation) return {images, channels * area, 1};
  if (layout.order() == Order::kChannelsLast) return {images * area, channels, 1};
  return {images, channels, area};
}

Sizes statistic_sizes(const Tensor& x, bool is_by_activation) {
  require(x.rank() > 1);
  Sizes sizes = is_by_activation ? x.sizes : Sizes(x.rank(), 1);
  sizes[0] = 1;
  sizes[1] = x.sizes[1];
  return sizes;
}

ByChannel::ByChannel(Queue& queue, const Tensor& like, bool is_by_activation)
    : queue_(queue),
      layout_(like.packed_as(like.type(), like.order())),
      statistic_(Tensor::packed({nullptr, wide_type(like.type())}, statistic_sizes(like, is_by_activation),
                                like.order())),
      shape_(channels_of(layout_, is_by_activation)),
      grid_(grid_for(shape_)) {}

Tensor ByChannel::sum(const Tensor& x, double divisor, Array mean, Array other) const {
  const Tensor totals = scratch(queue_, statistic_);
  void* const parts = queue_.scratch(size_t(grid_[1]) * shape_.count * size_of(totals.type()));
  launch("dnn::sum_by_channel", x.array, mean, other, parts);
  launch_each("dnn::total_parts", parts, int(grid_[1]), Number(divisor, totals.type()), totals.array);
  return totals;
}

}  // namespace pobi::libs::cudnn
