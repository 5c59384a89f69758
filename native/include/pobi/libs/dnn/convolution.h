// A correlation and its filter's gradient, as matrix products whose operands are gathered as they are needed.
// Groups that make few channels would leave the tiles empty, and have plain loops.
#pragma once

#include "pobi/libs/blas/product.h"
#include "pobi/libs/dnn/sums.h"

namespace pobi::libs::dnn {

template <class W, class Out>
__device__ void blend(Out& target, W value, W alpha, W beta) {
  target = convert<Out>(beta == 0 ? alpha * value : alpha * value + beta * convert<W>(target));
}

// One tile of the product of `a(row, term)` and `b(column, term)`, which are zero out of bounds.
template <class W, class A, class B, class Store>
__device__ void multiply_tile(int first_term, int end, A a, B b, Store store) {
  using namespace blas;
  __shared__ Slice<W> a_slice, b_slice;
  W sums[kSquare][kSquare] = {};
  const int line = threadIdx.x % kTile;
  for (Index start = first_term; start < end; start += kDepth) {
#pragma unroll 1
    for (int depth = threadIdx.x / kTile; depth < kDepth; depth += kBlockThreads / kTile) {
      const bool is_term = start + depth < end;
      a_slice[depth][line] = is_term ? a(line, start + depth) : 0;
      b_slice[depth][line] = is_term ? b(line, start + depth) : 0;
    }
    __syncthreads();
    multiply_slices(sums, a_slice, b_slice);
    __syncthreads();
  }
#pragma unroll
  for (int item = 0; item < kSquare * kSquare; ++item) {
    const int i = item % kSquare, j = item / kSquare;
    store(threadIdx.x % kSide + i * kSide, threadIdx.x / kSide + j * kSide, sums[j][i]);
  }
}

// Blocks run over positions in x, and over the tiles of channels of every group in y.
template <class In, class Out, class W = Wide<In>>
__global__ void __launch_bounds__(kBlockThreads) correlate_tiles(Correlation job, W alpha, W beta) {
  const int tiles = (job.w.images + blas::kTile - 1) / blas::kTile;
  const unsigned top = blockIdx.x * blas::kTile;
  for (int tile = blockIdx.y; tile < tiles * job.groups; tile += gridDim.y) {
    const int group = tile / tiles, left = tile % tiles * blas::kTile;
    const auto input = [&](int row, int term) -> W {
      if (top + row >= job.positions()) return 0;
      return job.input<In>(job.output(top + row, group, 0), group, job.tap(0, term));
    };
    const auto weight = [&](int column, int term) -> W {
      return left + column < job.w.images ? W(job.weight<In>(group, job.tap(left + column, term))) : 0;
    };
    multiply_tile<W>(0, job.depth(), input, weight, [&](int row, int column, W sum) {
      if (top + row >= job.positions() || left + column >= job.w.images) return;
      blend(job.y.at<Out>(job.output(top + row, group, left + column)), sum, alpha, beta);
    });
  }
}

template <class In, class Out, class W = Wide<In>>
__global__ void correlate_directly(Correlation job, W alpha, W beta) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= job.y.count()) return;
  const Place output = job.y.place(item);
  const int group = unsigned(output.channel) / job.w.images;
  W sum = 0;
#pragma unroll 1
  for (int term = 0; term < job.depth(); ++term) {
    const Place tap = job.tap(output.channel - group * job.w.images, term);
    sum += job.input<In>(output, group, tap) * W(job.weight<In>(group, tap));
  }
  blend(job.y.at<Out>(output), sum, alpha, beta);
}

// The next two share the positions among the z axis of the grid, `share` to each. Each part is a whole
// filter, by group, channel and term. Here `job.y` is the gradient.
template <class In, class W = Wide<In>>
__global__ void __launch_bounds__(kBlockThreads) weigh_tiles(Correlation job, int share, W* parts) {
  const int tiles = (job.w.images + blas::kTile - 1) / blas::kTile;
  const int top = blockIdx.x * blas::kTile, first = blockIdx.z * share;
  const int end = first + min(share, job.positions() - first);
  for (int tile = blockIdx.y; tile < tiles * job.groups; tile += gridDim.y) {
    const int group = tile / tiles, left = tile % tiles * blas::kTile;
    const auto input = [&](int row, int position) -> W {
      if (top + row >= job.depth()) return 0;
      return job.input<In>(job.output(position, group, 0), group, job.tap(0, top + row));
    };
    const auto gradient = [&](int column, int position) -> W {
      return left + column < job.w.images ? W(job.y.at<In>(job.output(position, group, left + column))) : 0;
    };
    W* const part = parts + (Index(blockIdx.z) * job.groups + group) * job.w.count();
    multiply_tile<W>(first, end, input, gradient, [&](int row, int column, W sum) {
      if (top + row >= job.depth() || left + column >= job.w.images) return;
      part[(left + column) * job.depth() + top + row] = sum;
    });
  }
}

// A block for each weight.
template <class In, class W = Wide<In>>
__global__ void weigh_directly(Correlation job, int share, W* parts) {
  const int group = blockIdx.x / job.w.count(), channel = blockIdx.x % job.w.count() / job.depth();
  const Place tap = job.tap(channel, blockIdx.x % job.depth());
  const unsigned first = blockIdx.z * share, end = min(first + share, unsigned(job.positions()));
  W sum = 0;
  for (unsigned at = first + threadIdx.y * kLanes + threadIdx.x; at < end; at += kLanes * kRows) {
    const Place output = job.output(at, group, channel);
    sum += job.input<In>(output, group, tap) * W(job.y.at<In>(output));
  }
  sum = sum_lanes(sum_rows(sum));
  if (threadIdx.x == 0 && threadIdx.y == 0) parts[Index(blockIdx.z) * gridDim.x + blockIdx.x] = sum;
}

template <class Out, class W>
__global__ void add_parts(Correlation job, const W* parts, int count, W alpha, W beta) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x, weights = job.groups * job.w.count();
  if (item >= weights) return;
  W sum = 0;
  for (int part = 0; part < count; ++part) sum += parts[Index(part) * weights + item];
  const Place tap = job.tap(item % job.w.count() / job.depth(), item % job.depth());
  blend(job.weight<Out>(item / job.w.count(), tap), sum, alpha, beta);
}

}  // namespace pobi::libs::dnn
