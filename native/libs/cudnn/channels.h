// Work that goes channel by channel over a batch.
#pragma once

#include "libs/cudnn/elementwise.h"

namespace pobi::libs::cudnn {

class ByChannel {
 public:
  // With `is_by_activation`, each element of an image counts as a channel.
  ByChannel(Queue& queue, const Tensor& like, bool is_by_activation);

  // How the kernels need their tensors, and their numbers for each channel.
  const Tensor& layout() const { return layout_; }
  const Tensor& statistic() const { return statistic_; }

  Index members() const { return Index(shape_.outer) * shape_.inner; }  // of each channel
  Tensor arrange(const Tensor& given) const { return arranged(queue_, given, layout_); }

  // See sum_by_channel in include/pobi/libs/dnn/normalization.h.
  Tensor sum(const Tensor& x, double divisor = 1, Array mean = {}, Array other = {}) const;

  template <class... Arguments>
  void launch(const char* kernel, const Arguments&... arguments) const {
    queue_.launch({kHeader, kernel, {layout_.type(), shape_.inner == 1}}, grid_, {dnn::kLanes, dnn::kRows, 1},
                  shape_, arguments...);
  }

  // A thread for each channel.
  template <class... Arguments>
  void launch_each(const char* kernel, const Arguments&... arguments) const {
    launch_items(queue_, {kHeader, kernel, {statistic_.type()}}, shape_.count, shape_.count, arguments...);
  }

 private:
  static constexpr char kHeader[] = "dnn/normalization.h";

  Queue& queue_;
  Tensor layout_, statistic_;
  dnn::Channels shape_;
  Shape grid_;
};

// Of a tensor with no gaps.
dnn::Channels channels_of(const Tensor& layout, bool is_by_activation);

// The sizes of a tensor that has a number for each channel of `x`.
Sizes statistic_sizes(const Tensor& x, bool is_by_activation);

}  // namespace pobi::libs::cudnn
