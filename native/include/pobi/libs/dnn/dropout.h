// Dropout's masks. The state is in device memory, so that each launch of a graph draws a new one.
#pragma once

#include "../numbers.h"
#ifdef __CUDACC__
#include "pobi/libs/rand/counters.h"
#endif

namespace pobi::libs::dnn {

struct DropoutState {
  unsigned long seed, masks_drawn;
};

#ifdef __CUDACC__

// An element is dropped if its 32 random bits are below the threshold.
template <class Flag>
__global__ void draw_mask(const DropoutState* state, unsigned long threshold, int count, Flag* kept) {
  const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item < count) kept[item] = rng::philox(state->seed, item, state->masks_drawn).x >= threshold;
}

template <class State>
__global__ void count_mask(State* state) {
  ++state->masks_drawn;
}

#endif

}  // namespace pobi::libs::dnn
