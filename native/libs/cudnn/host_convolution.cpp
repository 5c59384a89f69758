// Correlations on the CPU device. A thread takes a *chunk* of the output's positions, gathers their windows
// into a matrix that fits its cache, and calls OpenBLAS.
#include <cstring>

#include "libs/common/openblas.h"
#include "libs/cudnn/convolution.h"

namespace pobi::libs::cudnn {
namespace {

using dnn::Correlation;
using dnn::Images;
using dnn::Place;

constexpr Index kChunkElements = 96 << 10;
constexpr Index kShortestChunk = 192;  // or OpenBLAS spends its time in packing the filter
constexpr Index kLongestChunk = 1024;

// Neighbouring positions in one row of the output.
struct Run {
  Place first;
  int length;
  int place;  // in the chunk
};

// A matrix by columns, as BLAS takes it.
template <class T>
struct Block {
  T* data;
  Index leading;
  bool is_transposed;

  char letter() const { return is_transposed ? 'T' : 'N'; }
  Block transposed() const { return {data, leading, !is_transposed}; }
};

template <class T, int kPurpose>
T* room_for(Index count) {
  thread_local std::vector<T> room;
  if (Index(room.size()) < count) room.resize(count);
  return room.data();
}

template <class T>
void copy_run(const T* from, Index from_step, Index count, T* to) {
  if (from_step == 1) return void(std::memcpy(to, from, count * sizeof(T)));
  for (Index i = 0; i < count; ++i) to[i] = from[i * from_step];
}

template <class T>
void blend_run(const T* from, Index count, T* to, Index to_step, Blend blend) {
  if (blend.is_plain() && to_step == 1) return copy_run(from, 1, count, to);
  const T alpha = blend.alpha, beta = blend.beta;
  for (Index i = 0; i < count; ++i, to += to_step)
    *to = beta == 0 ? alpha * from[i] : alpha * from[i] + beta * *to;
}

// Has the host check that the memory is there.
template <class T>
void claim(Host& host, const Images& images, Index groups, Index group_step, bool writes) {
  if (images.count() == 0) return;
  Index lowest = 0, highest = 0;
  const auto extend = [&](Index size, Index step) { (step < 0 ? lowest : highest) += (size - 1) * step; };
  extend(groups, group_step);
  extend(images.images, images.image_step);
  extend(images.channels, images.channel_step);
  for (int axis = 0; axis < dnn::kSpaceAxes; ++axis) extend(images.size[axis], images.step[axis]);
  T* const first = static_cast<T*>(images.data) + lowest;
  writes ? host.update(first, highest - lowest + 1) : host.read(first, highest - lowest + 1);
}

// The terms of a sum are ordered as the input is: by channel and then tap, or by tap and then channel.
template <class T>
class HostCorrelation {
 public:
  HostCorrelation(const Correlation& job, Blend blend)
      : job_(job), blend_(blend), gemm_(type_of<T>(), "gemm"), is_by_tap_(job.x.has_channels_last()) {
    for (int spot = 0; spot < job.w.area(); ++spot) taps_.push_back(job.w.place(0, 0, spot));
  }

  void correlate(Host& host) const {
    claim_all(host, false);
    const T* const filter = packed_filter(host);
    const Index length = chunk_length(host), chunks = (job_.positions() + length - 1) / length;
    host.split(chunks * job_.groups, work(), [&](Index begin, Index end) {
      for (Index item = begin; item < end; ++item) {
        const int group = item % job_.groups;
        correlate_chunk(runs_of(item / job_.groups * length, length), group, filter + group * job_.w.count());
      }
    });
  }

  // Each thread sums a fixed part of the chunks, so that the result never varies.
  void weigh(Host& host) const {
    claim_all(host, true);
    const Index length = chunk_length(host), chunks = (job_.positions() + length - 1) / length;
    const Index parts = std::min(chunks, (host.threads() + job_.groups - 1) / job_.groups);
    const Index each = job_.w.count();
    const std::unique_ptr<T[]> sums(new T[job_.groups * parts * each]);
    host.split(job_.groups * parts, work(), [&](Index begin, Index end) {
      for (Index item = begin; item < end; ++item) {
        const Index first = chunks * (item % parts) / parts, last = chunks * (item % parts + 1) / parts;
        for (Index chunk = first; chunk < last; ++chunk) {
          weigh_chunk(runs_of(chunk * length, length), item / parts, chunk > first, &sums[item * each]);
        }
      }
    });
    for_each_filter_row(host, [&](int group, int channel) {
      T* const row = &sums[group * parts * each + channel * job_.depth()];
      for (Index part = 1; part < parts; ++part) blend_run(row + part * each, job_.depth(), row, 1, {1, 1});
      for_each_tap(group, channel, [&](T* weights, Index term, Index term_step) {
        for (Index i = 0; i < job_.w.channels; ++i) {
          blend_run(row + term + i * term_step, 1, weights + i * job_.w.channel_step, 0, blend_);
        }
      });
    });
  }

 private:
  double work() const { return double(job_.y.count()) * (job_.depth() + 1); }

  void claim_all(Host& host, bool writes_filter) const {
    claim<T>(host, job_.x, 1, 0, false);
    claim<T>(host, job_.w, job_.groups, job_.group_step, writes_filter);
    claim<T>(host, job_.y, 1, 0, !writes_filter);
  }

  Index chunk_length(const Host& host) const {
    const Index fitting =
        std::clamp(kChunkElements / std::max(job_.depth(), 1), kShortestChunk, kLongestChunk);
    const Index sharers = (host.threads() + job_.groups - 1) / job_.groups;
    const Index chunks = (job_.positions() + fitting * sharers - 1) / (fitting * sharers) * sharers;
    return ((job_.positions() + chunks - 1) / chunks + 15) / 16 * 16;
  }

  std::vector<Run> runs_of(Index first, Index length) const {
    std::vector<Run> runs;
    const Index end = std::min<Index>(first + length, job_.positions());
    for (Index position = first; position < end; position += runs.back().length) {
      const Place place = job_.output(position, 0, 0);
      const int count = std::min<Index>(job_.y.size[2] - place.at[2], end - position);
      runs.push_back({place, count, int(position - first)});
    }
    return runs;
  }

  static Index positions_in(const std::vector<Run>& runs) { return runs.back().place + runs.back().length; }

  template <class Body>
  void for_each_filter_row(Host& host, Body body) const {
    host.split(job_.groups * job_.w.images, 4.0 * job_.groups * job_.w.count(), [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) body(row / job_.w.images, row % job_.w.images);
    });
  }

  // Calls `body(weight of the first input channel, its term, the step to the next channel's term)`.
  template <class Body>
  void for_each_tap(int group, int channel, Body body) const {
    for (size_t spot = 0; spot < taps_.size(); ++spot) {
      T* const weights = &job_.weight<T>(group, taps_[spot]) + channel * job_.w.image_step;
      body(weights, is_by_tap_ ? spot * job_.w.channels : spot, is_by_tap_ ? 1 : taps_.size());
    }
  }

  bool is_filter_packed() const {
    const Images& w = job_.w;
    Index step = is_by_tap_ ? w.channels : 1;
    for (int axis = dnn::kSpaceAxes - 1; axis >= 0; step *= w.size[axis--]) {
      if (w.size[axis] > 1 && w.step[axis] != step) return false;
    }
    return (w.channels == 1 || w.channel_step == (is_by_tap_ ? 1 : step)) && w.image_step == job_.depth() &&
           job_.group_step == w.count();
  }

  const T* packed_filter(Host& host) const {
    if (is_filter_packed()) return static_cast<const T*>(job_.w.data);
    T* const packed = room_for<T, 0>(job_.groups * job_.w.count());
    for_each_filter_row(host, [&](int group, int channel) {
      T* const row = packed + group * job_.w.count() + channel * job_.depth();
      for_each_tap(group, channel, [&](const T* weights, Index term, Index term_step) {
        for (Index i = 0; i < job_.w.channels; ++i)
          row[term + i * term_step] = weights[i * job_.w.channel_step];
      });
    });
    return packed;
  }

  // Positions by terms.
  Block<T> gather(const std::vector<Run>& runs, int group) const {
    const Index positions = positions_in(runs);
    T* const windows = room_for<T, 1>(positions * job_.depth());
    for (const Run& run : runs) {
      for (size_t spot = 0; spot < taps_.size(); ++spot) {
        const Place source = job_.window.source(run.first, group * job_.w.channels, taps_[spot]);
        if (is_by_tap_) {
          gather_channels(source, run.length,
                          windows + Index(run.place) * job_.depth() + spot * job_.w.channels);
        } else {
          gather_rows(source, run.length, windows + spot * positions + run.place, taps_.size() * positions);
        }
      }
    }
    return {windows, is_by_tap_ ? std::max(job_.depth(), 1) : positions, is_by_tap_};
  }

  void gather_channels(Place source, int length, T* to) const {
    for (int i = 0; i < length; ++i, source.at[2] += job_.window.stride[2], to += job_.depth()) {
      if (job_.x.holds(source)) {
        copy_run(&job_.x.at<T>(source), 1, job_.w.channels, to);
      } else {
        std::fill_n(to, job_.w.channels, 0);
      }
    }
  }

  void gather_rows(Place source, int length, T* to, Index channel_step) const {
    const Index stride = job_.window.stride[2];
    const Index before = std::clamp<Index>((stride - 1 - source.at[2]) / stride, 0, length);
    source.at[2] += before * stride;
    const Index room = job_.x.holds(source) ? (job_.x.size[2] - source.at[2] + stride - 1) / stride : 0;
    const Index inside = std::min(room, length - before);
    const T* from = inside > 0 ? &job_.x.at<T>(source) : nullptr;
    for (int channel = 0; channel < job_.w.channels; ++channel, to += channel_step) {
      // Usually one element at either end lies outside, which is not worth a call.
      to[0] = to[length - 1] = 0;
      if (before > 1 || length - before - inside > 1) std::fill_n(to, length, 0);
      if (from) copy_run(from + channel * job_.x.channel_step, stride * job_.x.step[2], inside, to + before);
    }
  }

  // Room for the chunk's part of y, as positions by channels.
  Block<T> output_room(const std::vector<Run>& runs) const {
    const bool is_last = job_.y.has_channels_last();
    const Index positions = positions_in(runs);
    return {room_for<T, 2>(positions * job_.w.images), is_last ? job_.w.images : positions, is_last};
  }

  // Calls `body(where in the room, where in y, count, y's step)`.
  template <class Body>
  void for_each_line(const std::vector<Run>& runs, int group, const Block<T>& room, Body body) const {
    const Images& y = job_.y;
    for (const Run& run : runs) {
      T* const first = &y.at<T>(run.first) + group * job_.w.images * y.channel_step;
      for (Index i = 0; room.is_transposed && i < run.length; ++i) {
        body(room.data + (run.place + i) * room.leading, first + i * y.step[2], job_.w.images, 1);
      }
      for (Index i = 0; !room.is_transposed && i < job_.w.images; ++i) {
        body(room.data + i * room.leading + run.place, first + i * y.channel_step, run.length, y.step[2]);
      }
    }
  }

  void multiply(Index m, Index n, Index k, Block<T> a, Block<T> b, T beta, Block<T> c) const {
    if (c.is_transposed) return multiply(n, m, k, b.transposed(), a.transposed(), beta, c.transposed());
    gemm_(a.letter(), b.letter(), m, n, k, T(1), a.data, a.leading, b.data, b.leading, beta, c.data,
          c.leading);
  }

  void correlate_chunk(const std::vector<Run>& runs, int group, const T* filter) const {
    const Block<T> sums = output_room(runs),
                   weights{const_cast<T*>(filter), std::max(job_.depth(), 1), false};
    multiply(positions_in(runs), job_.w.images, job_.depth(), gather(runs, group), weights, 0, sums);
    for_each_line(runs, group, sums, [&](const T* own, T* given, Index count, Index step) {
      blend_run(own, count, given, step, blend_);
    });
  }

  void weigh_chunk(const std::vector<Run>& runs, int group, bool adds, T* sums) const {
    const Block<T> gradient = output_room(runs);
    for_each_line(runs, group, gradient,
                  [](T* own, const T* given, Index count, Index step) { copy_run(given, step, count, own); });
    multiply(job_.depth(), job_.w.images, positions_in(runs), gather(runs, group).transposed(), gradient,
             adds, {sums, job_.depth(), false});
  }

  const Correlation job_;
  const Blend blend_;
  const Fortran gemm_;
  const bool is_by_tap_;
  std::vector<Place> taps_;
};

}  // namespace

void correlate_on_host(Queue& queue, const Correlation& job, Type type, Blend blend) {
  with_wide_type(type, [&](auto zero) {
    queue.on_host([work = HostCorrelation<decltype(zero)>(job, blend)](Host& host) { work.correlate(host); });
  });
}

void weigh_on_host(Queue& queue, const Correlation& job, Type type, Blend blend) {
  with_wide_type(type, [&](auto zero) {
    queue.on_host([work = HostCorrelation<decltype(zero)>(job, blend)](Host& host) { work.weigh(host); });
  });
}

}  // namespace pobi::libs::cudnn
