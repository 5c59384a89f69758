#include "libs/cudnn/tape.h"

#include <climits>

namespace pobi::libs::cudnn {

Tape::Tape(const Network& net, const Batch& batch, bool is_training, const void* memory)
    : memory_(reinterpret_cast<uintptr_t>(memory)),
      type_(wide_type(element_type(net.type))),
      times_(batch.longest),
      sequences_(batch.lengths.size()),
      gradient_times_(is_training ? times_ : 0) {
  if (is_training && net.dropout && find<Dropout>(net.dropout).probability > 0)
    dropout = find<Dropout>(net.dropout);
  input_gradient = take(gradient_times_, net.input_size);
  for (int number = 0; number < net.layers; ++number) {
    const bool is_masked = number > 0 && dropout;
    Layer layer;
    layer.input = number == 0 || is_masked ? take(times_, net.input_width(number)) : layers.back().output;
    layer.mask = is_masked ? take(times_, layer.input.width, CUDA_R_8I).array.data : nullptr;
    layer.output = take(times_, net.input_width(1));
    layer.output_gradient = take(gradient_times_, net.input_width(1));
    for (int way = 0; way < net.directions(); ++way) layer.tracks.push_back(make_track(net, way == 1));
    layers.push_back(layer);
  }
}

Track Tape::make_track(const Network& net, bool is_backward) {
  Track track;
  track.is_backward = is_backward;
  track.gates = take(times_, net.gate_rows());
  track.outputs = take(times_, net.hidden_size);
  track.states = take(times_ + 1, net.output_size);
  track.memories = take(net.gates() > 1 ? times_ + 1 : 0, net.hidden_size);
  track.input_gradients = take(gradient_times_, net.gate_rows());
  track.recurrent_gradients =
      net.cell == CUDNN_GRU ? take(gradient_times_, net.gate_rows()) : track.input_gradients;
  track.state_gradients = take(gradient_times_, net.output_size);
  return track;
}

Rows Tape::take(Index times, Index width, Type type) {
  constexpr size_t kAlignment = 16;
  if (double(times) * sequences_ * width > INT_MAX) refuse_feature("a layer with 2^31 values or more");
  const Rows rows{{reinterpret_cast<void*>(memory_ + used_), type}, times * sequences_, width};
  used_ += (rows.count * width * size_of(type) + kAlignment - 1) / kAlignment * kAlignment;
  return rows;
}

}  // namespace pobi::libs::cudnn
