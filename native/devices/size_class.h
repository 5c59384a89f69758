// The sizes in which small blocks of device memory are kept for reuse.
#pragma once

#include <cstddef>

namespace pobi {

constexpr size_t kLargestSmallBlock = 1 << 20;

// Four classes for each doubling, so a fifth of a block is wasted at most.
constexpr size_t size_class(size_t size, size_t alignment) {
  size_t step = alignment;
  while (step * 8 < size) step *= 2;
  return (size + step - 1) / step * step;
}

}  // namespace pobi
