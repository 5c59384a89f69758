// Dropout, by itself and between the layers of a recurrent network.
#pragma once

#include "libs/cudnn/elementwise.h"

namespace pobi::libs::cudnn {

struct Dropout {
  float probability = 0;
  void* state = nullptr;  // a DropoutState in the program's device memory
  unsigned long long seed = 0;

  // A mask has a byte for each element.
  void draw(Queue& queue, Index count, void* mask) const;
  void apply_mask(Queue& queue, const void* mask, const Tensor& x, const Tensor& y) const;
};

}  // namespace pobi::libs::cudnn
