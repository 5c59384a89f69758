// Every convolution comes down to correlations, or to the gradient of a correlation's filter.
#include "libs/cudnn/convolution.h"

#include <climits>
#include <numeric>

#include "include/pobi/libs/blas/matrices.h"

namespace pobi::libs::cudnn {
namespace {

using dnn::Correlation;

constexpr char kHeader[] = "dnn/convolution.h";
constexpr int kFewChannels = 8;
constexpr Index kLargestReach = 1 << 28;  // so that the kernels' coordinates cannot overflow
constexpr Index kEnoughBlocks = 1024;
constexpr Index kLeastShare = 2048;

void advance(dnn::Images& images, Type type, Index elements) {
  images.data = (Array(images.data, type) + elements).data;
}

void flip(dnn::Images& filter, Type type, int axis) {
  advance(filter, type, (filter.size[axis] - 1) * filter.step[axis]);
  filter.step[axis] = -filter.step[axis];
}

Correlation as_correlation(const Convolution& given) {
  Correlation job{given.x.images(),       given.w.images(), given.y.images(),
                  given.sliding.window(), given.groups(),   0};
  job.w.images /= job.groups;
  job.group_step = job.w.images * job.w.image_step;
  for (int axis = 0; given.sliding.is_flipped && axis < dnn::kSpaceAxes; ++axis)
    flip(job.w, given.w.type(), axis);
  return job;
}

// With a stride of s, every s-th element of dx is made by the same taps. So each such *phase* of dx is a
// correlation of dy with those taps, in reverse and with a stride of one. `job` runs from dy to dx already.
Correlation phase_along(Correlation job, int axis, int phase, Type filter, Type result) {
  dnn::Window& window = job.window;
  const int stride = window.stride[axis], dilation = window.dilation[axis], start = phase + window.pad[axis];
  const int common = std::gcd(stride, dilation), gap = stride / common;
  int first = 0;
  while (first < job.w.size[axis] && (start - first * dilation) % stride != 0) ++first;
  const int taps = (job.w.size[axis] - first + gap - 1) / gap;

  advance(job.y, result, phase * job.y.step[axis]);
  job.y.size[axis] = (job.y.size[axis] - phase + stride - 1) / stride;
  job.y.step[axis] *= stride;
  job.w.size[axis] = taps;
  window.stride[axis] = 1;
  if (taps == 0) return job;

  advance(job.w, filter, first * job.w.step[axis]);
  job.w.step[axis] *= gap;
  flip(job.w, filter, axis);
  window.dilation[axis] = dilation / common;
  window.pad[axis] = ((first + (taps - 1) * gap) * dilation - start) / stride;
  return job;
}

std::vector<Correlation> phases_of_gradient(const Convolution& given) {
  Correlation whole = as_correlation(given);
  std::swap(whole.x, whole.y);
  std::swap(whole.w.images, whole.w.channels);
  std::swap(whole.w.image_step, whole.w.channel_step);
  std::vector<Correlation> phases{whole};
  for (int axis = 0; axis < dnn::kSpaceAxes; ++axis) {
    std::vector<Correlation> finer;
    for (const Correlation& job : phases) {
      for (int phase = 0; phase < std::min(whole.window.stride[axis], whole.y.size[axis]); ++phase) {
        finer.push_back(phase_along(job, axis, phase, given.w.type(), given.x.type()));
      }
    }
    phases = std::move(finer);
  }
  return phases;
}

uint32_t channel_tiles(const Correlation& job) {
  return blocks_for(Index(blocks_for(job.w.images, blas::kTile, INT_MAX)) * job.groups, 1);
}

void correlate_by_kernels(Queue& queue, const Correlation& job, Type in, Type out, Blend blend) {
  const Number alpha(blend.alpha, wide_type(in)), beta(blend.beta, wide_type(in));
  if (job.w.images < kFewChannels) {
    return launch_items(queue, {kHeader, "dnn::correlate_directly", {in, out}}, job.y.count(), job, alpha,
                        beta);
  }
  const Shape grid{blocks_for(job.positions(), blas::kTile, INT_MAX), channel_tiles(job), 1};
  queue.launch({kHeader, "dnn::correlate_tiles", {in, out}}, grid, {kBlockThreads, 1, 1}, job, alpha, beta);
}

void weigh_by_kernels(Queue& queue, const Correlation& job, Type in, Type out, Blend blend) {
  const Type wide = wide_type(in);
  const uint32_t weights = job.groups * job.w.count();
  const bool is_direct = job.w.images < kFewChannels;
  Shape grid{weights, 1, 1};
  if (!is_direct) grid = {blocks_for(job.depth(), blas::kTile, INT_MAX), channel_tiles(job), 1};
  const Index wanted = std::max<Index>(kEnoughBlocks / volume(grid), 1);
  const int share = std::max<Index>(blocks_for(job.positions(), wanted, INT_MAX), kLeastShare);
  grid[2] = blocks_for(job.positions(), share);

  void* const parts = queue.scratch(size_t(grid[2]) * weights * size_of(wide));
  const Shape block = is_direct ? Shape{dnn::kLanes, dnn::kRows, 1} : Shape{kBlockThreads, 1, 1};
  queue.launch({kHeader, is_direct ? "dnn::weigh_directly" : "dnn::weigh_tiles", {in}}, grid, block, job,
               share, parts);
  launch_items(queue, {kHeader, "dnn::add_parts", {out, wide}}, weights, job, parts, int(grid[2]),
               Number(blend.alpha, wide), Number(blend.beta, wide));
}

void run(Queue& queue, const Convolution& given, bool is_on_host) {
  const Type in = given.input_type(), out = given.result().type();
  if (given.direction == Direction::kFilter) {
    if (is_on_host) return weigh_on_host(queue, as_correlation(given), in, given.blend);
    return weigh_by_kernels(queue, as_correlation(given), in, out, given.blend);
  }
  for (const Correlation& job : correlations_of(given)) {
    if (is_on_host) {
      correlate_on_host(queue, job, in, given.blend);
    } else {
      correlate_by_kernels(queue, job, in, out, given.blend);
    }
  }
}

// OpenBLAS has no narrow types, so those are widened first.
void run_on_host(Queue& queue, Convolution wide) {
  const Type type = wide_type(wide.input_type());
  const Tensor result = wide.result();
  for (Tensor* input : {&wide.x, &wide.w, &wide.y}) {
    if (input == &wide.result() || input->type() == type) continue;
    *input = arranged(queue, *input, input->packed_as(type, input->order()));
  }
  if (result.type() == type) return run(queue, wide, true);
  const Blend blend = std::exchange(wide.blend, {});
  produce(queue, result, result.packed_as(type, result.order()), blend, [&](const Tensor& made) {
    wide.result() = made;
    run(queue, wide, true);
  });
}

}  // namespace

void Sliding::check() const {
  require(!stride.empty());
  for (const Sizes* sizes : {&pad_before, &pad_after, &dilation}) require(sizes->size() == stride.size());
  for (size_t axis = 0; axis < stride.size(); ++axis) {
    require(pad_before[axis] >= 0 && pad_after[axis] >= 0 && stride[axis] > 0 && dilation[axis] > 0);
    if (std::max({pad_before[axis], pad_after[axis], stride[axis], dilation[axis]}) >= kLargestReach) {
      refuse_feature("a padding, stride or dilation of 2^28 or more");
    }
  }
}

Sizes Sliding::output_sizes(const Tensor& x, const Tensor& w) const {
  check();
  require(x.rank() == w.rank() && size_t(x.rank()) == 2 + stride.size());
  Sizes sizes{x.sizes[0], w.sizes[0]};
  for (size_t axis = 0; axis < stride.size(); ++axis) {
    const Index padded = pad_before[axis] + x.sizes[2 + axis] + pad_after[axis];
    const Index reach = (w.sizes[2 + axis] - 1) * dilation[axis] + 1;
    require(reach <= padded);
    if (padded > INT_MAX - kLargestReach) refuse_feature("an axis of nearly 2^31 elements");
    sizes.push_back((padded - reach) / stride[axis] + 1);
  }
  return sizes;
}

dnn::Window Sliding::window() const {
  if (stride.size() > dnn::kSpaceAxes) refuse_feature("a window with more than three axes");
  dnn::Window window{{0, 0, 0}, {1, 1, 1}, {1, 1, 1}};
  const int added = dnn::kSpaceAxes - stride.size();
  std::copy(pad_before.begin(), pad_before.end(), window.pad + added);
  std::copy(stride.begin(), stride.end(), window.stride + added);
  std::copy(dilation.begin(), dilation.end(), window.dilation + added);
  return window;
}

void Convolution::check() const {
  require(y.sizes == sliding.output_sizes(x, w));
  require(x.sizes[1] % w.sizes[1] == 0 && w.sizes[0] % groups() == 0);
  sliding.window();
  for (const Tensor* operand : {&x, &w, &y}) require(operand == &result() || operand->type() == input_type());
  require(wide_type(result().type()) == wide_type(input_type()));
}

std::vector<Correlation> correlations_of(const Convolution& given) {
  return given.direction == Direction::kData ? phases_of_gradient(given) : std::vector{as_correlation(given)};
}

void convolve(Queue& queue, const Convolution& convolution) {
  convolution.check();
  if (convolve_by_vendor(queue, convolution)) return;
  // A product for each group of a depthwise convolution would be too small for OpenBLAS.
  const Index links = convolution.w.sizes[0] / convolution.groups() * convolution.w.sizes[1];
  const bool is_depthwise = convolution.groups() > 1 && links < 4;
  if (queue.prefers_kernels() || is_depthwise) return run(queue, convolution, false);
  run_on_host(queue, convolution);
}

}  // namespace pobi::libs::cudnn
