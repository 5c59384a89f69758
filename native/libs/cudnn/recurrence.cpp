// Runs recurrent networks: one product for all of a layer's inputs, and then a product and kernels for each
// time.
#include "include/pobi/libs/dnn/recurrent_steps.h"
#include "libs/cudnn/channels.h"
#include "libs/cudnn/tape.h"

namespace pobi::libs::cudnn {
namespace {

struct Space {
  size_t size;
  const void* data;
};

struct Sequences {
  const Batch& batch;
  const void* data;
};

// A program's states, or their gradients, for all the pseudo-layers. Either end may be null.
struct Ends {
  cudnnTensorDescriptor_t shape;
  const void* given;
  void* wanted;
};

class Recurrence {
 public:
  Recurrence(cudnnHandle_t handle, const Network& net, const Batch& inputs, bool is_training, Space memory)
      : queue_(binding(handle)),
        net_(net),
        tape_(net, inputs, is_training, memory.data),
        type_(element_type(net.type)),
        wide_(wide_type(type_)),
        times_(inputs.longest),
        count_(inputs.lengths.size()),
        host_lengths_(inputs.lengths) {
    require(memory.data != nullptr && memory.size >= tape_.size());
    lengths_ = upload(host_lengths_);
  }

  void forward(Sequences x, Sequences y, Ends states, Ends memories, Space weights) {
    const Array all = widen(weights);
    pad(x, tape_.layers.front().input);
    for (int number = 0; number < net_.layers; ++number) {
      const Layer& layer = tape_.layers[number];
      if (layer.mask) {
        tape_.dropout->draw(queue_, layer.input.count * layer.input.width, layer.mask);
        tape_.dropout->apply_mask(queue_, layer.mask, tape_.layers[number - 1].output.tensor(),
                                  layer.input.tensor());
      }
      for (const Track& track : layer.tracks) {
        const int pseudo_layer = number * net_.directions() + track.is_backward;
        const int first = track.before(time_at(track, 0)), last = track.after(time_at(track, times_ - 1));
        load(states, pseudo_layer, at(track.states, first));
        if (is_lstm()) load(memories, pseudo_layer, at(track.memories, first));
        run_track(layer, track, net_.weights(all, pseudo_layer));
        store(at(track.states, last), states, pseudo_layer);
        if (is_lstm()) store(at(track.memories, last), memories, pseudo_layer);
      }
    }
    unpad(tape_.layers.back().output, y);
  }

  void backward(Sequences dy, Sequences dx, Ends states, Ends memories, Space weights) {
    const Array all = widen(weights);
    const Rows state = room(net_.output_size), memory = room(net_.hidden_size);
    pad(dy, tape_.layers.back().output_gradient);
    for (int number = net_.layers - 1; number >= 0; --number) {
      const Layer& layer = tape_.layers[number];
      const Rows& below = number > 0 ? tape_.layers[number - 1].output_gradient : tape_.input_gradient;
      for (const Track& track : layer.tracks) {
        const int pseudo_layer = number * net_.directions() + track.is_backward;
        const Weights own = net_.weights(all, pseudo_layer);
        load(states, pseudo_layer, state);
        if (is_lstm()) load(memories, pseudo_layer, memory);
        unwind_track(layer, track, own, state, memory);
        store(state, states, pseudo_layer);
        if (is_lstm()) store(memory, memories, pseudo_layer);
        multiply(queue_, track.input_gradients.matrix(), own.input.matrix(), net_.gate_rows(), below,
                 track.is_backward);
      }
      if (layer.mask) tape_.dropout->apply_mask(queue_, layer.mask, below.tensor(), below.tensor());
    }
    unpad(tape_.input_gradient, dx);
  }

  void weigh(cudnnWgradMode_t mode, Space gradients) {
    const Tensor result = weight_space(gradients);
    const Blend blend{1, up_to(CUDNN_WGRAD_MODE_SET, mode) == CUDNN_WGRAD_MODE_ADD ? 1.0 : 0.0};
    produce(queue_, result, result.packed_as(wide_, Order::kChannelsFirst), blend, [&](const Tensor& made) {
      int pseudo_layer = 0;
      for (const Layer& layer : tape_.layers) {
        for (const Track& track : layer.tracks)
          weigh_track(layer, track, net_.weights(made.array, pseudo_layer++));
      }
    });
  }

 private:
  bool is_lstm() const { return net_.cell == CUDNN_LSTM; }
  int time_at(const Track& track, int step) const { return track.is_backward ? times_ - 1 - step : step; }
  Rows at(const Rows& rows, int time) const { return rows.from(Index(time) * count_, count_); }
  Rows room(Index width) { return {{queue_.scratch(count_ * width * size_of(wide_)), wide_}, count_, width}; }

  const int* upload(const std::vector<int>& numbers) {
    void* const made = queue_.scratch(numbers.size() * sizeof(int));
    queue_.upload(made, numbers.data(), numbers.size() * sizeof(int));
    return static_cast<const int*>(made);
  }

  template <class... Arguments>
  void launch(const char* name, std::initializer_list<TemplateArgument> types, const Rows& covered,
              const Arguments&... arguments) {
    constexpr uint32_t kThreads = 64;
    const Shape grid{blocks_for(covered.width, kThreads, INT_MAX), blocks_for(covered.count, 1), 1};
    queue_.launch({"dnn/recurrent.h", name, types}, grid, {kThreads, 1, 1}, arguments...);
  }

  Tensor weight_space(Space space) const {
    require(space.data != nullptr && space.size >= net_.weight_count() * size_of(type_));
    return Tensor::packed({space.data, type_}, {net_.weight_count()});
  }

  Array widen(Space weights) {
    const Tensor given = weight_space(weights);
    return arranged(queue_, given, given.packed_as(wide_, Order::kChannelsFirst)).array;
  }

  dnn::Sequences describe(Sequences given, const Rows& padded) {
    const Batch& batch = given.batch;
    require(given.data != nullptr && batch.type == net_.type && batch.width == padded.width);
    require(batch.longest == times_ && batch.lengths == host_lengths_);
    const bool is_by_sequence = batch.layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
    std::vector<int> starts{0};
    for (int time = 0, live = count_; time + 1 < times_; ++time) {
      while (is_packed(batch) && live > 0 && host_lengths_[live - 1] <= time) --live;
      starts.push_back(starts.back() + (is_by_sequence ? 1 : live));
    }
    return {lengths_, upload(starts), is_by_sequence ? times_ : 1, count_, times_};
  }

  static bool is_packed(const Batch& batch) { return batch.layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED; }

  void pad(Sequences from, const Rows& to) {
    launch("dnn::pad_sequences", {type_}, to, describe(from, to), int(to.width), from.data, to.array);
  }

  void unpad(const Rows& from, Sequences to) {
    const bool fills = to.batch.fill && !is_packed(to.batch);
    launch("dnn::unpad_sequences", {type_}, from, describe(to, from), int(from.width), from.array, fills,
           Number(to.batch.fill.value_or(0), wide_), to.data);
  }

  Tensor part_of(cudnnTensorDescriptor_t shape, const void* data, int pseudo_layer, Index width) const {
    const Tensor all = tensor(shape, data);
    Sizes sizes{net_.layers * net_.directions(), count_, width};
    sizes.resize(std::max(all.rank(), 3), 1);  // PyTorch adds axes
    require(all.type() == type_ && all.sizes == sizes);
    return {all.array + pseudo_layer * all.steps[0], {count_, width}, {all.steps[1], all.steps[2]}};
  }

  void load(Ends ends, int pseudo_layer, const Rows& to) {
    if (!ends.given) return queue_.clear(to.array.data, to.count * to.width * size_of(wide_));
    copy(queue_, part_of(ends.shape, ends.given, pseudo_layer, to.width), to.tensor());
  }

  void store(const Rows& from, Ends ends, int pseudo_layer) {
    if (ends.wanted) copy(queue_, from.tensor(), part_of(ends.shape, ends.wanted, pseudo_layer, from.width));
  }

  template <class W>
  dnn::CellStep<W> cell_step(const Track& track, const Weights& weights, int time, Array recurrent) const {
    const auto data = [&](const Rows& rows, int when) { return at(rows, when).array.as<W>(); };
    const bool clips = net_.clipping == CUDNN_RNN_CLIP_MINMAX;
    return {data(track.gates, time),
            recurrent.as<W>(),
            weights.input_bias.as<W>(),
            weights.recurrent_bias.as<W>(),
            data(track.states, track.before(time)),
            data(track.memories, track.before(time)),
            data(track.memories, track.after(time)),
            data(track.outputs, time),
            W(clips ? net_.lowest : -kInfinity),
            W(clips ? net_.highest : kInfinity)};
  }

  // This direction's columns of a layer's output, or of its gradient.
  Array side(const Rows& rows, const Track& track, int time) const {
    return at(rows, time).array + track.is_backward * net_.output_size;
  }

  void run_track(const Layer& layer, const Track& track, const Weights& weights) {
    multiply(queue_, layer.input.matrix(), weights.input.transposed(), layer.input.width, track.gates, false);
    const Rows recurrent = room(net_.gate_rows()), projected = room(net_.output_size);
    for (int step = 0; step < times_; ++step) {
      const int time = time_at(track, step);
      const Rows before = at(track.states, track.before(time)), output = at(track.outputs, time);
      multiply(queue_, before.matrix(), weights.recurrent.transposed(), before.width, recurrent, false);
      with_wide_type(wide_, [&](auto zero) {
        launch("dnn::run_cell", {wide_, int(net_.cell)}, output,
               dnn::Moment{lengths_, time, net_.hidden_size}, count_,
               cell_step<decltype(zero)>(track, weights, time, recurrent.array));
      });
      if (net_.projects()) {
        multiply(queue_, output.matrix(), weights.projection.transposed(), output.width, projected, false);
      }
      launch("dnn::emit_state", {wide_}, before, dnn::Moment{lengths_, time, net_.output_size}, count_,
             (net_.projects() ? projected : output).array, before.array,
             at(track.states, track.after(time)).array, side(layer.output, track, time),
             int(layer.output.width));
    }
  }

  // `state` and `memory` are gradients, which go from the track's end to its start.
  void unwind_track(const Layer& layer, const Track& track, const Weights& weights, const Rows& state,
                    const Rows& memory) {
    const Rows unprojected = room(net_.hidden_size);
    for (int step = times_ - 1; step >= 0; --step) {
      const int time = time_at(track, step);
      const Rows fresh = at(track.state_gradients, time), recurrent = at(track.recurrent_gradients, time);
      launch("dnn::absorb_state", {wide_}, state, dnn::Moment{lengths_, time, net_.output_size}, count_,
             side(layer.output_gradient, track, time), int(layer.output.width), state.array, fresh.array);
      if (net_.projects()) {
        multiply(queue_, fresh.matrix(), weights.projection.matrix(), fresh.width, unprojected, false);
      }
      with_wide_type(wide_, [&](auto zero) {
        using W = decltype(zero);
        const dnn::CellGradients<W> gradients{
            (net_.projects() ? unprojected : fresh).array.as<W>(), state.array.as<W>(), memory.array.as<W>(),
            at(track.input_gradients, time).array.as<W>(), recurrent.array.as<W>()};
        launch("dnn::run_cell_backward", {wide_, int(net_.cell)}, memory,
               dnn::Moment{lengths_, time, net_.hidden_size}, count_, cell_step<W>(track, weights, time, {}),
               gradients);
      });
      multiply(queue_, recurrent.matrix(), weights.recurrent.matrix(), recurrent.width, state, true);
    }
  }

  void weigh_track(const Layer& layer, const Track& track, const Weights& result) {
    const Index rows = layer.input.count;
    const Rows states = track.states.from(Index(track.before(0)) * count_, rows);
    multiply(queue_, track.input_gradients.transposed(), layer.input.matrix(), rows, result.input, false);
    multiply(queue_, track.recurrent_gradients.transposed(), states.matrix(), rows, result.recurrent, false);
    if (net_.projects()) {
      multiply(queue_, track.state_gradients.transposed(), track.outputs.matrix(), rows, result.projection,
               false);
    }
    sum_rows(track.input_gradients, result.input_bias);
    sum_rows(track.recurrent_gradients, result.recurrent_bias);
  }

  void sum_rows(const Rows& rows, Array result) {
    if (!result) return;
    copy(queue_, ByChannel(queue_, rows.tensor(), false).sum(rows.tensor()),
         Rows{result, 1, rows.width}.tensor());
  }

  Queue queue_;
  const Network& net_;
  const Tape tape_;
  const Type type_, wide_;
  const int times_, count_;
  const std::vector<int> host_lengths_;
  const int* lengths_;
};

bool is_training(cudnnForwardMode_t mode) {
  return up_to(CUDNN_FWD_MODE_TRAINING, mode) == CUDNN_FWD_MODE_TRAINING;
}

void size_spaces(cudnnHandle_t handle, cudnnRNNDescriptor_t described, cudnnForwardMode_t mode,
                 cudnnRNNDataDescriptor_t inputs, size_t* workspace, size_t* reserve) {
  binding(handle);
  const size_t size = Tape(network(described), batch(inputs), is_training(mode), nullptr).size();
  give(workspace, is_training(mode) ? 0 : size);
  give(reserve, is_training(mode) ? size : 0);
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/recurrence.inc"
