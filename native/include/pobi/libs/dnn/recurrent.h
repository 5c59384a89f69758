// The elementwise parts of recurrent networks. A thread takes one element of a row, and the y axis of the
// grid runs over the rows.
#pragma once

#include "pobi/libs/dnn/elementwise.h"
#include "pobi/libs/dnn/recurrent_steps.h"

namespace pobi::libs::dnn {

template <class Body>
__device__ void for_own_column(int rows, int width, Body body) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= width) return;
  for (Index row = blockIdx.y; row < rows; row += gridDim.y) body(row, column);
}

// Calls `body(padded offset, offset in the program's array, is_live)`.
template <class Body>
__device__ void for_each_element(const Sequences& all, int width, Body body) {
  for_own_column(all.longest * all.count, width, [&](Index row, int column) {
    const int time = unsigned(row) / all.count, sequence = unsigned(row) % all.count;
    const Index given = all.starts[time] + Index(sequence) * all.step;
    body(row * width + column, given * width + column, time < all.lengths[sequence]);
  });
}

template <class T, class W = Wide<T>>
__global__ void pad_sequences(Sequences all, int width, const T* given, W* padded) {
  for_each_element(all, width,
                   [&](Index to, Index from, bool is_live) { padded[to] = is_live ? W(given[from]) : 0; });
}

template <class T, class W = Wide<T>>
__global__ void unpad_sequences(Sequences all, int width, const W* padded, bool fills, W fill, T* given) {
  for_each_element(all, width, [&](Index from, Index to, bool is_live) {
    if (is_live || fills) given[to] = is_live ? padded[from] : fill;
  });
}

template <int kCell>
constexpr int kGates = kCell == kLstm  ? 4
                       : kCell == kGru ? 3
                                       : 1;

template <class W, int kCell>
__global__ void run_cell(Moment now, int sequences, CellStep<W> step) {
  for_own_column(sequences, now.width, [&](Index row, int column) {
    const Index own = row * now.width + column, first = row * kGates<kCell> * now.width + column;
    const auto gate = [&](int which) -> W& { return step.gates[first + which * now.width]; };
    const auto bias = [&](const W* all, int which) { return all ? all[which * now.width + column] : W(0); };
    const auto from_input = [&](int which) { return gate(which) + bias(step.input_bias, which); };
    const auto from_state = [&](int which) {
      return step.recurrent[first + which * now.width] + bias(step.recurrent_bias, which);
    };
    const auto sum = [&](int which) { return from_input(which) + from_state(which); };

    if constexpr (kCell == kLstm) {
      const W input = gate(0) = sigmoid(sum(0)), forget = gate(1) = sigmoid(sum(1));
      const W fresh = gate(2) = tanh(sum(2)), output = gate(3) = sigmoid(sum(3));
      const W memory = forget * step.memory_before[own] + input * fresh;
      const W clipped = memory < step.lowest ? step.lowest : memory > step.highest ? step.highest : memory;
      step.memory[own] = now.is_live(row) ? clipped : step.memory_before[own];
      step.output[own] = output * tanh(clipped);
    } else if constexpr (kCell == kGru) {
      const W reset = gate(0) = sigmoid(sum(0)), update = gate(1) = sigmoid(sum(1));
      const W remembered = step.memory[own] = from_state(2);
      const W fresh = gate(2) = tanh(from_input(2) + reset * remembered);
      step.output[own] = (1 - update) * fresh + update * step.state_before[own];
    } else {
      const W value = sum(0);
      step.output[own] = gate(0) = kCell == kTanh ? tanh(value) : value < 0 ? 0 : value;
    }
  });
}

// `output` is this direction's part of the layer's, whose rows are `pitch` apart.
template <class W>
__global__ void emit_state(Moment now, int sequences, const W* fresh, const W* before, W* after, W* output,
                           int pitch) {
  for_own_column(sequences, now.width, [&](Index row, int column) {
    const Index own = row * now.width + column;
    after[own] = now.is_live(row) ? fresh[own] : before[own];
    output[row * pitch + column] = now.is_live(row) ? fresh[own] : 0;
  });
}

// The gradient of the last: what `carried` and `output` bring goes to `fresh`.
template <class W>
__global__ void absorb_state(Moment now, int sequences, const W* output, int pitch, W* carried, W* fresh) {
  for_own_column(sequences, now.width, [&](Index row, int column) {
    const Index own = row * now.width + column;
    fresh[own] = now.is_live(row) ? carried[own] + output[row * pitch + column] : 0;
    if (now.is_live(row)) carried[own] = 0;
  });
}

template <class W, int kCell>
__global__ void run_cell_backward(Moment now, int sequences, CellStep<W> step, CellGradients<W> gradients) {
  for_own_column(sequences, now.width, [&](Index row, int column) {
    const Index own = row * now.width + column, first = row * kGates<kCell> * now.width + column;
    const auto gate = [&](int which) { return step.gates[first + which * now.width]; };
    const auto set = [&](int which, W of_input, W of_state) {
      gradients.input_gates[first + which * now.width] = of_input;
      if (kCell == kGru) gradients.recurrent_gates[first + which * now.width] = of_state;
    };
    const auto set_sigmoid = [&](int which, W gradient) {
      const W inner = gradient * gate(which) * (1 - gate(which));
      set(which, inner, inner);
    };
    if (!now.is_live(row)) {
      for (int which = 0; which < kGates<kCell>; ++which) set(which, 0, 0);
      return;
    }

    const W output = gradients.output[own];
    if constexpr (kCell == kLstm) {
      const W squashed = tanh(step.memory[own]);
      const bool is_clipped = step.memory[own] <= step.lowest || step.memory[own] >= step.highest;
      const W memory = is_clipped ? 0 : gradients.memory[own] + output * gate(3) * (1 - squashed * squashed);
      set_sigmoid(0, memory * gate(2));
      set_sigmoid(1, memory * step.memory_before[own]);
      set(2, memory * gate(0) * (1 - gate(2) * gate(2)), 0);
      set_sigmoid(3, output * squashed);
      gradients.memory[own] = memory * gate(1);
    } else if constexpr (kCell == kGru) {
      const W fresh = output * (1 - gate(1)) * (1 - gate(2) * gate(2));
      set_sigmoid(0, fresh * step.memory[own]);
      set_sigmoid(1, output * (step.state_before[own] - gate(2)));
      set(2, fresh, fresh * gate(0));
      gradients.state[own] = output * gate(1);
    } else {
      set(0, kCell == kTanh ? output * (1 - gate(0) * gate(0)) : gate(0) > 0 ? output : 0, 0);
    }
  });
}

}  // namespace pobi::libs::dnn
