// Tensors, as descriptors hold them and as calls use them.
#pragma once

#include <vector>

#include "include/pobi/libs/dnn/shapes.h"
#include "libs/cudnn/objects.h"

namespace pobi::libs::cudnn {

using Sizes = std::vector<Index>;

enum class Order { kChannelsFirst, kChannelsLast };

// Throws not-supported for a type that no call computes with.
Type element_type(cudnnDataType_t type);

struct Tensor {
  Array array;
  Sizes sizes, steps;  // the batch, the channels, and then space

  static Tensor packed(Array array, const Sizes& sizes, Order order = Order::kChannelsFirst);

  Type type() const { return array.type; }
  int rank() const { return sizes.size(); }
  Index count() const;
  Index span() const;  // from the first element to the last, both included
  Order order() const;

  // Whether the same bytes would hold the same elements.
  bool is_laid_out_as(const Tensor& other) const;

  // With no gaps, and no memory yet.
  Tensor packed_as(Type type, Order order) const { return packed({nullptr, type}, sizes, order); }

  // The axes from `first` up to but not including `end`, as one size.
  int product(int first, int end) const;

  // With three axes of space, of which the first may be new and of size one.
  dnn::Images images() const;
};

// What a tensor's or a filter's descriptor holds.
struct Description {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  Sizes sizes, steps;

  // These two check their arguments.
  void set(cudnnDataType_t type, Sizes sizes, Sizes steps);
  void set(cudnnDataType_t type, const Sizes& sizes, cudnnTensorFormat_t format);

  Tensor shape() const;
  Tensor at(const void* data) const;  // which must not be null
};

struct FilterDescription : Description {
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
};

inline Tensor shape(cudnnTensorDescriptor_t described) { return find<Description>(described).shape(); }
inline Tensor shape(cudnnFilterDescriptor_t described) { return find<FilterDescription>(described).shape(); }

inline Tensor tensor(cudnnTensorDescriptor_t described, const void* data) {
  return find<Description>(described).at(data);
}

inline Tensor tensor(cudnnFilterDescriptor_t described, const void* data) {
  return find<FilterDescription>(described).at(data);
}

Sizes sizes_from(int count, const int* numbers);
void give_sizes(const Sizes& sizes, int room, int* numbers);
void give_each(const Sizes& sizes, std::initializer_list<int*> results);

// A program's scaling factor, which is a double for tensors of doubles and otherwise a float.
double factor(const void* number, Type type);

// result = alpha value + beta result
struct Blend {
  double alpha = 1, beta = 0;

  bool is_plain() const { return alpha == 1 && beta == 0; }
};

struct Factors {
  const void *alpha, *beta;

  Blend of(const Tensor& result) const { return {factor(alpha, result.type()), factor(beta, result.type())}; }
};

// They must have the same sizes and type.
void require_alike(const Tensor& first, std::initializer_list<Tensor> others);

}  // namespace pobi::libs::cudnn
