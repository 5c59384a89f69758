// Convolutions in their three directions, for both of cuDNN's APIs, and the engines that compute them.
#pragma once

#include "libs/cudnn/elementwise.h"

namespace pobi::libs::cudnn {

using Direction = VendorConvolution::Direction;

struct Sliding {
  Sizes pad_before, pad_after, stride, dilation;
  bool is_flipped = false;  // a true convolution, and no correlation

  void check() const;
  Sizes output_sizes(const Tensor& x, const Tensor& w) const;
  dnn::Window window() const;
};

struct Convolution {
  Direction direction;
  Tensor x, w, y;
  Sliding sliding;
  Blend blend = {};

  // It reads only the shapes. The result may have another type than the inputs.
  void check() const;

  int groups() const { return x.sizes[1] / w.sizes[1]; }
  Tensor& result() { return direction == Direction::kForward ? y : direction == Direction::kData ? x : w; }
  const Tensor& result() const { return const_cast<Convolution*>(this)->result(); }
  Type input_type() const { return (direction == Direction::kForward ? x : y).type(); }
};

// Checks it, and queues it on the best engine.
void convolve(Queue& queue, const Convolution& convolution);

// Returns false, and queues nothing, unless the library of the GPU's vendor takes it.
bool convolve_by_vendor(Queue& queue, const Convolution& convolution);

// Those that make y or dx, or else the one whose filter's gradient is wanted.
std::vector<dnn::Correlation> correlations_of(const Convolution& convolution);

// On the CPU device, for floats or doubles throughout. The second writes the filter's gradient to `job.w`.
void correlate_on_host(Queue& queue, const dnn::Correlation& job, Type type, Blend blend);
void weigh_on_host(Queue& queue, const dnn::Correlation& job, Type type, Blend blend);

}  // namespace pobi::libs::cudnn
