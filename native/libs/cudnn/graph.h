// A graph of convolutions and pointwise operations, which run one after another.
#pragma once

#include "libs/cudnn/convolution.h"
#include "libs/cudnn/descriptor.h"

namespace pobi::libs::cudnn {

struct GraphTensor {
  explicit GraphTensor(const Descriptor& described);

  Index id;
  Description shape;
  bool is_virtual, is_by_value;
};

Sliding sliding_of(const Descriptor& convolution);

struct Node {
  std::vector<GraphTensor> inputs;
  GraphTensor output;
  std::function<void(Queue&, const std::vector<Tensor>& inputs, const Tensor& output)> run;
};

// Throws not-supported for an operation that pobi lacks.
Node node_of(const Descriptor& operation);

struct Graph {
  explicit Graph(const Children& operations);
  void run(Queue& queue, const std::map<Index, void*>& pointers) const;

  std::vector<Node> nodes;  // each comes after those that make its inputs
};

}  // namespace pobi::libs::cudnn
