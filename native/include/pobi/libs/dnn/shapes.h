// Tensors and windows, as the host describes them to cuDNN's portable kernels. A tensor has fewer than 2^31
// elements, so its coordinates are ints, which divide much faster than Indexes.
#pragma once

#include "../numbers.h"

namespace pobi::libs::dnn {

constexpr int kMostAxes = 8;

// The sizes that the operands of an elementwise kernel share, with the fastest axis first.
struct Axes {
  int count;  // of elements
  int rank;
  int size[kMostAxes];
};

struct Strided {
  void* data;
  Index step[kMostAxes];
};

// result = alpha f(scale_a a, scale_b b, c) + beta result. The rest are the parameters of f.
template <class W>
struct Factors {
  W alpha, beta, scale_a, scale_b;
  W low, high, slope;
  bool keeps_nan;
};

constexpr int kSpaceAxes = 3;

struct Place {
  int image, channel;
  int at[kSpaceAxes];  // depth, height and width
};

// A batch of images, or a filter, whose "images" are the channels that it makes. Steps may be negative.
struct Images {
  void* data;
  int images, channels;
  int size[kSpaceAxes];
  Index image_step, channel_step;
  Index step[kSpaceAxes];

  POBI_ANYWHERE int area() const { return size[0] * size[1] * size[2]; }
  POBI_ANYWHERE int count() const { return images * channels * area(); }
  POBI_ANYWHERE bool has_channels_last() const { return channels > 1 && channel_step == 1; }

  POBI_ANYWHERE Index offset(const Place& place) const {
    return place.image * image_step + place.channel * channel_step + place.at[0] * step[0] +
           place.at[1] * step[1] + place.at[2] * step[2];
  }

  POBI_ANYWHERE bool holds(const Place& place) const {
    return (unsigned(place.at[0]) < unsigned(size[0])) & (unsigned(place.at[1]) < unsigned(size[1])) &
           (unsigned(place.at[2]) < unsigned(size[2]));
  }

  // `spot` counts the positions of one image.
  POBI_ANYWHERE Place place(int image, int channel, unsigned spot) const {
    const unsigned row = spot / size[2];
    return {image, channel, {int(row / size[1]), int(row % size[1]), int(spot % size[2])}};
  }

  // Neighbouring items are neighbours in memory, in either of the usual layouts.
  POBI_ANYWHERE Place place(unsigned item) const {
    const unsigned each = channels * area(), inner = item % each;
    if (has_channels_last()) return place(item / each, inner % channels, inner / channels);
    return place(item / each, inner / area(), inner % area());
  }

  template <class T>
  POBI_ANYWHERE T& at(const Place& place) const {
    return static_cast<T*>(data)[offset(place)];
  }
};

struct Window {
  int pad[kSpaceAxes], stride[kSpaceAxes], dilation[kSpaceAxes];

  // The element of the input that a tap of the window meets, when it makes `output`.
  POBI_ANYWHERE Place source(const Place& output, int channel, const Place& tap) const {
    return {output.image, channel, {along(0, output, tap), along(1, output, tap), along(2, output, tap)}};
  }

  POBI_ANYWHERE int along(int axis, const Place& output, const Place& tap) const {
    return output.at[axis] * stride[axis] - pad[axis] + tap.at[axis] * dilation[axis];
  }
};

// y = x correlated with w, where x is zero outside its bounds. `w` is the filter of the first group.
struct Correlation {
  Images x, w, y;
  Window window;
  int groups;
  Index group_step;  // in the filter

  POBI_ANYWHERE int positions() const { return y.images * y.area(); }
  POBI_ANYWHERE int depth() const { return w.channels * w.area(); }  // the terms of each sum

  POBI_ANYWHERE Place output(unsigned position, int group, int channel) const {
    return y.place(position / y.area(), group * w.images + channel, position % y.area());
  }

  POBI_ANYWHERE Place tap(int channel, unsigned term) const {
    return w.place(channel, term / w.area(), term % w.area());
  }

  template <class T>
  POBI_ANYWHERE T& weight(int group, const Place& tap) const {
    return static_cast<T*>(w.data)[group * group_step + w.offset(tap)];
  }

  template <class T>
  POBI_ANYWHERE Wide<T> input(const Place& output, int group, const Place& tap) const {
    const Place source = window.source(output, group * w.channels + tap.channel, tap);
    return x.holds(source) ? Wide<T>(x.at<T>(source)) : Wide<T>(0);
  }
};

// A tensor with no gaps, seen as three axes. The last is the fastest.
struct Channels {
  int outer, count, inner;
};

constexpr int kLanes = 32;
constexpr int kRows = 8;    // the kernels that work by channel have blocks of kLanes by kRows
constexpr int kRun = 1024;  // the most neighbours that one of those rows takes at a time

}  // namespace pobi::libs::dnn
