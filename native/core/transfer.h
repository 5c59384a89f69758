// Copies and fills: checking their ranges, and deciding when the call may return.
#pragma once

#include "core/commands.h"

namespace pobi {

// What the program says of a pointer. One that it calls device memory must be known to CUDA.
enum class Side { kAny, kDevice };

struct Direction {
  Side to;
  Side from;
};

constexpr Direction kInferred{Side::kAny, Side::kAny};
constexpr Direction kToDevice{Side::kDevice, Side::kAny};
constexpr Direction kFromDevice{Side::kAny, Side::kDevice};
constexpr Direction kWithinDevice{Side::kDevice, Side::kDevice};

// Which form the program called. CUDA's "API synchronization behavior" makes exceptions to both.
enum class Form { kSynchronous, kAsynchronous };

struct Transfer {
  Copy copy;
  Direction direction;
};

// Throws what `submit_copy` would for a bad range or pointer.
void check_copy(const Copy& copy, Direction direction);

void submit_copy(Copy copy, Direction direction, Stream& stream, Form form);
void submit_fill(Fill fill, Stream& stream, Form form);

inline Region region(const void* base, size_t pitch = 0) {
  return {static_cast<char*>(const_cast<void*>(base)), pitch};
}

// The part of a pitched volume, whose slices are `height` rows, that a box of `extent` takes up.
struct Position {
  size_t x;  // in bytes
  size_t y;
  size_t z;
};
Region box_within(const void* base, size_t pitch, size_t height, Position corner, const Extent& extent);

}  // namespace pobi
