// What a recurrent network keeps while it runs: in the reserve space for training, and else in the workspace.
// Every sequence is padded to the longest, with a row for each time and sequence, in float or double.
#pragma once

#include "libs/cudnn/network.h"

namespace pobi::libs::cudnn {

// One layer in one direction.
struct Track {
  bool is_backward;
  Rows gates, outputs;    // the outputs are before any projection
  Rows states, memories;  // one time more than the rest; see `before` and `after`
  Rows input_gradients, recurrent_gradients, state_gradients;

  // The times at which `states` holds what a step starts from and ends with.
  int before(int time) const { return time + is_backward; }
  int after(int time) const { return time + !is_backward; }
};

struct Layer {
  Rows input, output;  // without dropout, the next layer's input is this output
  Rows output_gradient;
  void* mask;  // of the input
  std::vector<Track> tracks;
};

class Tape {
 public:
  Tape(const Network& net, const Batch& batch, bool is_training, const void* memory);

  size_t size() const { return used_; }

  std::vector<Layer> layers;
  Rows input_gradient;
  std::optional<Dropout> dropout;

 private:
  Track make_track(const Network& net, bool is_backward);
  Rows take(Index times, Index width, Type type);
  Rows take(Index times, Index width) { return take(times, width, type_); }

  const uintptr_t memory_;
  const Type type_;
  const Index times_, sequences_, gradient_times_;
  size_t used_ = 0;
};

}  // namespace pobi::libs::cudnn
