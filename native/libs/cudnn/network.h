// A recurrent network as its descriptors hold it, and where its weights are.
#pragma once

#include <optional>

#include "libs/cudnn/dropout.h"
#include "libs/cudnn/rows.h"

namespace pobi::libs::cudnn {

// Of one layer in one direction, which cuDNN calls a pseudo-layer. The gates' rows follow each other.
struct Weights {
  Rows input, recurrent, projection;
  Array input_bias, recurrent_bias;  // null where there is none
};

struct Network {
  cudnnRNNAlgo_t algorithm;
  cudnnRNNMode_t cell;
  cudnnRNNBiasMode_t biases;
  cudnnDirectionMode_t direction;
  cudnnRNNInputMode_t input_mode;
  cudnnDataType_t type, computed;
  cudnnMathType_t math;
  int input_size, hidden_size, output_size, layers;
  cudnnDropoutDescriptor_t dropout;
  uint32_t flags;
  cudnnRNNClipMode_t clipping = CUDNN_RNN_CLIP_NONE;
  cudnnNanPropagation_t clipped_nans = CUDNN_PROPAGATE_NAN;
  double lowest = -kInfinity, highest = kInfinity;

  int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
  int directions() const { return direction == CUDNN_BIDIRECTIONAL ? 2 : 1; }
  bool projects() const { return output_size < hidden_size; }
  Index gate_rows() const { return Index(gates()) * hidden_size; }
  Index input_width(int layer) const { return layer == 0 ? input_size : Index(directions()) * output_size; }

  // The matrices of all the pseudo-layers come first, and then their biases.
  Weights weights(Array space, int pseudo_layer) const;
  Index weight_count() const;
};

const Network& network(cudnnRNNDescriptor_t handle);

struct Batch {
  cudnnDataType_t type;
  cudnnRNNDataLayout_t layout;
  int longest, width;
  std::vector<int> lengths;
  std::optional<double> fill;  // for the padding of a result
};

const Batch& batch(cudnnRNNDataDescriptor_t handle);

}  // namespace pobi::libs::cudnn
