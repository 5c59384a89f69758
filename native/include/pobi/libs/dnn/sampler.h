// The spatial transformer. A grid holds an (x, y) pair for each output position, where -1 and 1 are the
// centres of the input's outermost pixels.
#pragma once

#include "pobi/libs/dnn/shapes.h"

namespace pobi::libs::dnn {

// The rows (x, y, 1), whose product with an affine map is its grid.
template <class W>
__global__ void make_base_grid(int height, int width, W* rows) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= height * width) return;
  const auto spread = [](int at, int size) {
    return size > 1 ? W(2 * Index(at) - (size - 1)) / (size - 1) : 0;
  };
  W* const row = rows + 3 * Index(item);
  row[0] = spread(item % width, width);
  row[1] = spread(item / width, height);
  row[2] = 1;
}

// Calls `body(place, weight, slope_x, slope_y)` for the pixels around a point that lie within the image. The
// slopes are those of the weight, by the grid's coordinates.
template <class W, class T, class Body>
__device__ void for_each_corner(const Images& x, Place place, const T* point, Body body) {
  const W half_width = W(x.size[2] - 1) / 2, half_height = W(x.size[1] - 1) / 2;
  const W across = (W(point[0]) + 1) * half_width, down = (W(point[1]) + 1) * half_height;
  if (!(across >= -1 && across < x.size[2] && down >= -1 && down < x.size[1])) return;
  const W left = floor(across), top = floor(down);
#pragma unroll
  for (int corner = 0; corner < 4; ++corner) {
    const bool is_right = corner & 1, is_below = corner & 2;
    place.at[1] = int(top) + is_below;
    place.at[2] = int(left) + is_right;
    const W weight_x = is_right ? across - left : 1 - (across - left);
    const W weight_y = is_below ? down - top : 1 - (down - top);
    if (!x.holds(place)) continue;
    body(place, weight_x * weight_y, (is_right ? half_width : -half_width) * weight_y,
         (is_below ? half_height : -half_height) * weight_x);
  }
}

template <class T, class W = Wide<T>>
__global__ void sample(Images x, const T* grid, Images y) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item >= y.count()) return;
  const Place output = y.place(item);
  const Index position = (Index(output.image) * y.size[1] + output.at[1]) * y.size[2] + output.at[2];
  W sum = 0;
  for_each_corner<W>(x, output, grid + 2 * position,
                     [&](const Place& place, W weight, W, W) { sum += weight * W(x.at<T>(place)); });
  y.at<T>(output) = sum;
}

// `dx` holds zeros of type W.
template <class T, class W = Wide<T>>
__global__ void sample_backward(Images x, const T* grid, Images dy, Images dx, T* dgrid) {
  const unsigned position = blockIdx.x * blockDim.x + threadIdx.x;
  if (position >= dy.images * dy.area()) return;
  W by_x = 0, by_y = 0;
  for (int channel = 0; channel < dy.channels; ++channel) {
    const Place output = dy.place(position / dy.area(), channel, position % dy.area());
    const W gradient = dy.at<T>(output);
    for_each_corner<W>(x, output, grid + 2 * Index(position),
                       [&](const Place& place, W weight, W slope_x, W slope_y) {
                         atomicAdd(&dx.at<W>(place), weight * gradient);
                         by_x += slope_x * gradient * W(x.at<T>(place));
                         by_y += slope_y * gradient * W(x.at<T>(place));
                       });
  }
  dgrid[2 * Index(position)] = by_x;
  dgrid[2 * Index(position) + 1] = by_y;
}

}  // namespace pobi::libs::dnn
