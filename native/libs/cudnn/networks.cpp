// The descriptors of recurrent networks and their data.
#include <climits>

#include "libs/cudnn/network.h"

namespace pobi::libs::cudnn {
namespace {

Index matrix_count(const Network& net, int layer) {
  const Index projection = net.projects() ? Index(net.output_size) * net.hidden_size : 0;
  return net.gate_rows() * (net.input_width(layer) + net.output_size) + projection;
}

Index matrices_before(const Network& net, int pseudo_layer) {
  const Index in_first_layer = std::min(pseudo_layer, net.directions());
  return in_first_layer * matrix_count(net, 0) + (pseudo_layer - in_first_layer) * matrix_count(net, 1);
}

bool has_input_bias(const Network& net) {
  return net.biases == CUDNN_RNN_SINGLE_INP_BIAS || net.biases == CUDNN_RNN_DOUBLE_BIAS;
}

bool has_recurrent_bias(const Network& net) {
  return net.biases == CUDNN_RNN_SINGLE_REC_BIAS || net.biases == CUDNN_RNN_DOUBLE_BIAS;
}

Index biases_start(const Network& net, int pseudo_layer) {
  const Index each = (has_input_bias(net) + has_recurrent_bias(net)) * net.gate_rows();
  return matrices_before(net, net.layers * net.directions()) + pseudo_layer * each;
}

}  // namespace

Weights Network::weights(Array space, int pseudo_layer) const {
  const Rows input{space + matrices_before(*this, pseudo_layer), gate_rows(),
                   input_width(pseudo_layer / directions())};
  const Rows recurrent{input.array + input.count * input.width, gate_rows(), output_size};
  const Rows projection{recurrent.array + recurrent.count * recurrent.width, output_size, hidden_size};
  const Array first = space + biases_start(*this, pseudo_layer);
  return {input, recurrent, projection, has_input_bias(*this) ? first : Array(),
          has_recurrent_bias(*this) ? first + has_input_bias(*this) * gate_rows() : Array()};
}

Index Network::weight_count() const { return biases_start(*this, layers * directions()); }

const Network& network(cudnnRNNDescriptor_t handle) {
  const Network& found = find<Network>(handle);
  require(found.layers > 0);
  return found;
}

const Batch& batch(cudnnRNNDataDescriptor_t handle) {
  const Batch& found = find<Batch>(handle);
  require(!found.lengths.empty());
  return found;
}

namespace {

void set_network(cudnnRNNDescriptor_t handle, const Network& net) {
  up_to(CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H, net.algorithm);
  up_to(CUDNN_GRU, net.cell);
  up_to(CUDNN_RNN_SINGLE_REC_BIAS, net.biases);
  up_to(CUDNN_BIDIRECTIONAL, net.direction);
  element_type(net.type);
  require(net.input_size > 0 && net.layers > 0 && net.output_size > 0 && net.output_size <= net.hidden_size);
  require(!net.projects() || net.cell == CUDNN_LSTM, Status::kNotSupported);
  if (up_to(CUDNN_SKIP_INPUT, net.input_mode) == CUDNN_SKIP_INPUT) refuse_feature("CUDNN_SKIP_INPUT");
  const double widest = std::max(net.input_width(0), net.input_width(1)) + 2.0 * net.output_size + 2;
  if (widest * net.gate_rows() * net.layers * net.directions() > INT_MAX) {
    refuse_feature("a network with about 2^31 weights or more");
  }
  find<Network>(handle) = net;
}

void get_network(cudnnRNNDescriptor_t handle, cudnnRNNAlgo_t* algorithm, cudnnRNNMode_t* cell,
                 cudnnRNNBiasMode_t* biases, cudnnDirectionMode_t* direction, cudnnRNNInputMode_t* input_mode,
                 cudnnDataType_t* type, cudnnDataType_t* computed, cudnnMathType_t* math, int32_t* input_size,
                 int32_t* hidden_size, int32_t* output_size, int32_t* layers,
                 cudnnDropoutDescriptor_t* dropout, uint32_t* flags) {
  const Network& net = network(handle);
  give(algorithm, net.algorithm);
  give(cell, net.cell);
  give(biases, net.biases);
  give(direction, net.direction);
  give(input_mode, net.input_mode);
  give(type, net.type);
  give(computed, net.computed);
  give(math, net.math);
  give_each({net.input_size, net.hidden_size, net.output_size, net.layers},
            {input_size, hidden_size, output_size, layers});
  give(dropout, net.dropout);
  give(flags, net.flags);
}

void set_clip(cudnnRNNDescriptor_t handle, cudnnRNNClipMode_t mode, cudnnNanPropagation_t nans, double lowest,
              double highest) {
  require(lowest <= highest);
  Network& net = find<Network>(handle);
  net.clipping = up_to(CUDNN_RNN_CLIP_MINMAX, mode);
  net.clipped_nans = nans;
  net.lowest = lowest;
  net.highest = highest;
}

void get_clip(cudnnRNNDescriptor_t handle, cudnnRNNClipMode_t* mode, cudnnNanPropagation_t* nans,
              double* lowest, double* highest) {
  const Network& net = find<Network>(handle);
  give(mode, net.clipping);
  give(nans, net.clipped_nans);
  give(lowest, net.lowest);
  give(highest, net.highest);
}

void size_weights(cudnnHandle_t handle, const Network& net, size_t* size) {
  binding(handle);
  *size = net.weight_count() * size_of(element_type(net.type));
}

// What is absent has no axes and no address.
void give_part(const Network& net, const std::optional<Rows>& part, cudnnTensorDescriptor_t shape,
               void** address) {
  give(address, part ? part->array.data : nullptr);
  if (!shape) return;
  Description& described = find<Description>(shape);
  described = {net.type, {}, {}};
  if (part) described.set(net.type, {1, part->count, part->width}, CUDNN_TENSOR_NCHW);
}

// The ids run over the input's gates, then the state's, and end with an LSTM's projection.
void find_weights(cudnnHandle_t handle, cudnnRNNDescriptor_t described, int pseudo_layer, size_t size,
                  const void* space, int id, cudnnTensorDescriptor_t matrix_shape, void** matrix_address,
                  cudnnTensorDescriptor_t bias_shape, void** bias_address) {
  const Network& net = network(described);
  size_t needed;
  size_weights(handle, net, &needed);
  require(size >= needed && pseudo_layer >= 0 && pseudo_layer < net.layers * net.directions());
  require(id >= 0 && id < 2 * net.gates() + (net.cell == CUDNN_LSTM));

  const Weights all = net.weights({space, element_type(net.type)}, pseudo_layer);
  const bool is_input = id < net.gates();
  const Index first = Index(id % net.gates()) * net.hidden_size;
  std::optional<Rows> matrix, bias;
  if (id < 2 * net.gates()) {
    matrix = (is_input ? all.input : all.recurrent).from(first, net.hidden_size);
    const Array biases = is_input ? all.input_bias : all.recurrent_bias;
    if (biases) bias = Rows{biases + first, net.hidden_size, 1};
  } else if (net.projects()) {
    matrix = all.projection;
  }
  give_part(net, matrix, matrix_shape, matrix_address);
  give_part(net, bias, bias_shape, bias_address);
}

void set_batch(cudnnRNNDataDescriptor_t handle, cudnnDataType_t type, cudnnRNNDataLayout_t layout,
               int longest, int count, int width, const int* lengths, void* fill) {
  require(longest > 0 && count > 0 && width > 0 && lengths != nullptr);
  Batch made{type,
             up_to(CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, layout),
             longest,
             width,
             {lengths, lengths + count},
             {}};
  for (const int length : made.lengths) require(length >= 0 && length <= longest);
  require(layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED ||
          std::is_sorted(made.lengths.rbegin(), made.lengths.rend()));
  if (fill) made.fill = load_number({fill, element_type(type)}).re;
  find<Batch>(handle) = made;
}

void get_batch(cudnnRNNDataDescriptor_t handle, cudnnDataType_t* type, cudnnRNNDataLayout_t* layout,
               int* longest, int* count, int* width, int room, int* lengths, void* fill) {
  const Batch& found = batch(handle);
  give_sizes({found.lengths.begin(), found.lengths.end()}, room, lengths);
  give(type, found.type);
  give(layout, found.layout);
  give_each({found.longest, Index(found.lengths.size()), found.width}, {longest, count, width});
  if (fill) store_number({fill, element_type(found.type)}, found.fill.value_or(0));
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/networks.inc"
