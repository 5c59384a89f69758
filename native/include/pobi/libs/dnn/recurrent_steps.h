// What the host tells the kernels of recurrent networks. Their matrices have a row for each sequence, and
// elements of the type in which they compute.
#pragma once

#include "../numbers.h"

namespace pobi::libs::dnn {

enum Cell { kRelu, kTanh, kLstm, kGru };  // as in cudnnRNNMode_t

// In the program's array, the row of a sequence at a time is `starts[time] + sequence * step`.
struct Sequences {
  const int* lengths;
  const int* starts;
  int step;
  int count, longest;
};

// A sequence that has ended, or going backwards has not begun, keeps its state and has no gradient.
struct Moment {
  const int* lengths;
  int time;
  int width;  // of the rows that the kernel's threads cover

  POBI_ANYWHERE bool is_live(int sequence) const { return time < lengths[sequence]; }
};

template <class W>
struct CellStep {
  W* gates;             // the input's part of them at first, and afterwards their values
  const W* recurrent;   // the state's part
  const W* input_bias;  // these two may be null
  const W* recurrent_bias;
  const W* state_before;
  const W* memory_before;
  W* memory;  // an LSTM's cell after the step, or the state's part of a GRU's new gate
  W* output;
  W lowest, highest;  // of an LSTM's cell
};

template <class W>
struct CellGradients {
  const W* output;
  W* state;  // this and the next are carried from step to step
  W* memory;
  W* input_gates;
  W* recurrent_gates;  // the same array, except in a GRU
};

}  // namespace pobi::libs::dnn
