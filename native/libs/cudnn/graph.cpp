#include "libs/cudnn/graph.h"

#include <set>

namespace pobi::libs::cudnn {
namespace {

GraphTensor tensor_at(const Descriptor& operation, Name name) {
  const Descriptor& described = operation.child(name, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  const bool is_vector =
      described.has(CUDNN_ATTR_TENSOR_VECTOR_COUNT) && described.integer(CUDNN_ATTR_TENSOR_VECTOR_COUNT) != 1;
  const bool is_reordered =
      described.has(CUDNN_ATTR_TENSOR_REORDERING_MODE) &&
      described.one<int>(CUDNN_ATTR_TENSOR_REORDERING_MODE, CUDNN_TYPE_TENSOR_REORDERING_MODE);
  if (is_vector || is_reordered || described.has(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC)) {
    refuse_feature("a vectorised, reordered or ragged tensor");
  }
  const GraphTensor tensor(described);
  element_type(tensor.shape.type);
  return tensor;
}

// The attributes of a convolution in one direction.
struct ConvolutionNames {
  Direction direction;
  Name alpha, beta, sliding, first, second, result;
};

constexpr ConvolutionNames kForward{
    Direction::kForward,
    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
};

constexpr ConvolutionNames kData{
    Direction::kData,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
};

constexpr ConvolutionNames kFilter{
    Direction::kFilter,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
};

Node convolution_node(const Descriptor& operation, const ConvolutionNames& names) {
  const Sliding sliding = sliding_of(operation.child(names.sliding, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR));
  const Blend blend{operation.number(names.alpha, 1), operation.number(names.beta, 0)};
  const auto describe = [=, direction = names.direction](const std::vector<Tensor>& in, const Tensor& out) {
    if (direction == Direction::kForward) return Convolution{direction, in[0], in[1], out, sliding, blend};
    if (direction == Direction::kData) return Convolution{direction, out, in[0], in[1], sliding, blend};
    return Convolution{direction, in[0], out, in[1], sliding, blend};
  };
  const GraphTensor first = tensor_at(operation, names.first), second = tensor_at(operation, names.second);
  const GraphTensor result = tensor_at(operation, names.result);
  if (first.shape.sizes.size() == sliding.stride.size() + 3)
    refuse_feature("a tensor with an axis for groups");
  describe({first.shape.shape(), second.shape.shape()}, result.shape.shape()).check();
  return {
      {first, second}, result, [describe](Queue& queue, const std::vector<Tensor>& in, const Tensor& out) {
        convolve(queue, describe(in, out));
      }};
}

struct Pointwise {
  Operation operation;
  int inputs;
};

Pointwise pointwise_of(const Descriptor& described) {
  const auto mode = described.one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE);
  switch (mode) {
    case CUDNN_POINTWISE_ADD: return {{"Add"}, 2};
    case CUDNN_POINTWISE_SUB: return {{"Subtract"}, 2};
    case CUDNN_POINTWISE_MUL: return {{"Multiply"}, 2};
    case CUDNN_POINTWISE_DIV: return {{"Divide"}, 2};
    case CUDNN_POINTWISE_MIN: return {{"Least"}, 2};
    case CUDNN_POINTWISE_MAX: return {{"Greatest"}, 2};
    case CUDNN_POINTWISE_IDENTITY: return {{"Same"}, 1};
    case CUDNN_POINTWISE_SQRT: return {{"Root"}, 1};
    case CUDNN_POINTWISE_TANH_FWD: return {{"Tanh"}, 1};
    case CUDNN_POINTWISE_SIGMOID_FWD: return {{"Sigmoid"}, 1};
    case CUDNN_POINTWISE_ELU_FWD:
      return {{"Elu", 0, 0, described.number(CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1)}, 1};
    case CUDNN_POINTWISE_SWISH_FWD:
      return {{"Swish", 0, 0, described.number(CUDNN_ATTR_POINTWISE_SWISH_BETA, 1)}, 1};
    case CUDNN_POINTWISE_RELU_FWD:
      return {{"Relu", described.number(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0),
               described.number(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, kInfinity),
               described.number(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0)},
              1};
    default: refuse_feature("pointwise mode " + std::to_string(mode));
  }
}

// As in NumPy, axes are matched from the last.
Tensor with_rank(Tensor tensor, int rank) {
  require(tensor.rank() <= rank);
  tensor.steps.insert(tensor.steps.begin(), rank - tensor.rank(), 0);
  tensor.sizes.insert(tensor.sizes.begin(), rank - tensor.rank(), 1);
  return tensor;
}

Node pointwise_node(const Descriptor& given) {
  Pointwise pointwise = pointwise_of(
      given.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, CUDNN_BACKEND_POINTWISE_DESCRIPTOR));
  Operation& operation = pointwise.operation;
  operation.scale_a = given.number(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1);
  operation.scale_b = given.number(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1);
  std::vector inputs{tensor_at(given, CUDNN_ATTR_OPERATION_POINTWISE_XDESC)};
  if (pointwise.inputs > 1) inputs.push_back(tensor_at(given, CUDNN_ATTR_OPERATION_POINTWISE_BDESC));
  return {inputs, tensor_at(given, CUDNN_ATTR_OPERATION_POINTWISE_YDESC),
          [operation](Queue& queue, std::vector<Tensor> in, const Tensor& out) {
            for (Tensor& input : in) input = with_rank(input, out.rank());
            apply(queue, operation, in, out);
          }};
}

// Takes from `waiting` a node none of whose inputs another of them makes.
Node take_ready(std::vector<Node>& waiting) {
  std::set<Index> unmade;
  for (const Node& node : waiting) unmade.insert(node.output.id);
  const auto ready = std::find_if(waiting.begin(), waiting.end(), [&](const Node& node) {
    const auto is_awaited = [&](const GraphTensor& input) {
      return input.id != node.output.id && unmade.count(input.id);
    };
    return std::none_of(node.inputs.begin(), node.inputs.end(), is_awaited);
  });
  require(ready != waiting.end());
  const Node node = *ready;
  waiting.erase(ready);
  return node;
}

}  // namespace

GraphTensor::GraphTensor(const Descriptor& described)
    : id(described.integer(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
      is_virtual(described.flag(CUDNN_ATTR_TENSOR_IS_VIRTUAL)),
      is_by_value(described.flag(CUDNN_ATTR_TENSOR_IS_BY_VALUE)) {
  shape.set(described.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE),
            described.integers(CUDNN_ATTR_TENSOR_DIMENSIONS), described.integers(CUDNN_ATTR_TENSOR_STRIDES));
}

Sliding sliding_of(const Descriptor& convolution) {
  const auto mode =
      convolution.one<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE);
  const Sliding sliding{convolution.integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                        convolution.integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS),
                        convolution.integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                        convolution.integers(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                        up_to(CUDNN_CROSS_CORRELATION, mode) == CUDNN_CONVOLUTION};
  sliding.check();
  return sliding;
}

Node node_of(const Descriptor& operation) {
  switch (operation.type) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: return convolution_node(operation, kForward);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return convolution_node(operation, kData);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return convolution_node(operation, kFilter);
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: return pointwise_node(operation);
    default: refuse_feature("a graph with more than convolutions and pointwise operations");
  }
}

Graph::Graph(const Children& operations) {
  std::vector<Node> waiting;
  for (const auto& operation : operations) waiting.push_back(node_of(*operation));
  std::set<Index> made;
  while (!waiting.empty()) {
    const Node& node = nodes.emplace_back(take_ready(waiting));
    for (const GraphTensor& input : node.inputs) require(!input.is_virtual || made.count(input.id));
    made.insert(node.output.id);
  }
}

void Graph::run(Queue& queue, const std::map<Index, void*>& pointers) const {
  std::map<Index, Tensor> placed;
  const auto place = [&](const GraphTensor& tensor) {
    if (placed.count(tensor.id)) return;
    if (tensor.is_virtual) return void(placed[tensor.id] = scratch(queue, tensor.shape.shape()));
    require(pointers.count(tensor.id));
    const Tensor given = tensor.shape.at(pointers.at(tensor.id));
    const Tensor& used = placed[tensor.id] = tensor.is_by_value ? scratch(queue, given) : given;
    if (tensor.is_by_value)
      queue.upload(used.array.data, given.array.data, given.span() * size_of(given.type()));
  };
  for (const Node& node : nodes) {
    std::for_each(node.inputs.begin(), node.inputs.end(), place);
    place(node.output);
  }
  for (const Node& node : nodes) {
    std::vector<Tensor> inputs;
    for (const GraphTensor& input : node.inputs) inputs.push_back(placed.at(input.id));
    node.run(queue, inputs, placed.at(node.output.id));
  }
}

}  // namespace pobi::libs::cudnn
