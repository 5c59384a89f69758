// A convolution, as a command for the library of a GPU's vendor. Its result is overwritten.
#pragma once

#include <vector>

#include "core/gemm.h"

namespace pobi {

struct VendorConvolution {
  // Which of y, x and w is the result. For the last two, y is the gradient.
  enum class Direction { kForward, kData, kFilter };

  // In device memory, with no gaps.
  struct Tensor {
    void* data;
    std::vector<int> sizes, steps;
  };

  // How the library means to compute it.
  struct Plan {
    uint64_t method;
    size_t workspace_size;
  };

  Direction direction;
  Gemm::Element element;
  Tensor x, w, y;
  std::vector<int> pad, stride, dilation;
  int groups;
  Plan plan = {};
  void* workspace = nullptr;
};

}  // namespace pobi
