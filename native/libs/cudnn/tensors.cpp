// The descriptors of tensors and filters.
#include <climits>
#include <numeric>

#include "libs/cudnn/tensor.h"

namespace pobi::libs::cudnn {
namespace {

void refuse_if_large(const Sizes& sizes, const Sizes& steps) {
  double count = 1, span = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    count *= sizes[axis];
    span += double(sizes[axis] - 1) * steps[axis];
  }
  if (count > INT_MAX || span > 0x1p56) refuse_feature("a tensor of 2^31 elements or more");
}

}  // namespace

Type element_type(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT: return CUDA_R_32F;
    case CUDNN_DATA_DOUBLE: return CUDA_R_64F;
    case CUDNN_DATA_HALF: return CUDA_R_16F;
    case CUDNN_DATA_BFLOAT16: return CUDA_R_16BF;
    default: refuse_feature("a data type other than float, double, half and bfloat16");
  }
}

Tensor Tensor::packed(Array array, const Sizes& sizes, Order order) {
  std::vector<int> axes(sizes.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (order == Order::kChannelsLast && axes.size() > 2) std::rotate(&axes[1], &axes[2], &axes.back() + 1);
  Sizes steps(sizes.size());
  uint64_t step = 1;  // it may wrap, for sizes that will be refused
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    steps[*axis] = step;
    step *= sizes[*axis];
  }
  return {array, sizes, steps};
}

Index Tensor::count() const {
  return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies());
}

Index Tensor::span() const {
  Index last = 0;
  for (int axis = 0; axis < rank(); ++axis) last += (sizes[axis] - 1) * steps[axis];
  return last + 1;
}

Order Tensor::order() const {
  return rank() > 2 && sizes[1] > 1 && steps[1] == 1 ? Order::kChannelsLast : Order::kChannelsFirst;
}

bool Tensor::is_laid_out_as(const Tensor& other) const {
  if (type() != other.type() || sizes != other.sizes) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (sizes[axis] > 1 && steps[axis] != other.steps[axis]) return false;
  }
  return true;
}

int Tensor::product(int first, int end) const {
  return std::accumulate(sizes.begin() + first, sizes.begin() + end, Index{1}, std::multiplies());
}

dnn::Images Tensor::images() const {
  require(rank() > 2);
  if (rank() > 2 + dnn::kSpaceAxes) refuse_feature("a tensor with more than three axes of space");
  dnn::Images images{array.data, int(sizes[0]), int(sizes[1]), {1, 1, 1}, steps[0], steps[1], {}};
  const int added = 2 + dnn::kSpaceAxes - rank();
  std::copy(sizes.begin() + 2, sizes.end(), images.size + added);
  std::copy(steps.begin() + 2, steps.end(), images.step + added);
  return images;
}

void Description::set(cudnnDataType_t new_type, Sizes new_sizes, Sizes new_steps) {
  require(!new_sizes.empty() && new_sizes.size() == new_steps.size());
  refuse_unless(new_sizes.size() <= CUDNN_DIM_MAX, CUDNN_STATUS_NOT_SUPPORTED);
  for (size_t axis = 0; axis < new_sizes.size(); ++axis) require(new_sizes[axis] > 0 && new_steps[axis] >= 0);
  refuse_if_large(new_sizes, new_steps);
  type = up_to(CUDNN_DATA_FP4_E2M1, new_type);
  sizes = std::move(new_sizes);
  steps = std::move(new_steps);
}

void Description::set(cudnnDataType_t new_type, const Sizes& new_sizes, cudnnTensorFormat_t format) {
  if (up_to(CUDNN_TENSOR_NCHW_VECT_C, format) == CUDNN_TENSOR_NCHW_VECT_C) refuse_feature("NCHW_VECT_C");
  const Order order = format == CUDNN_TENSOR_NHWC ? Order::kChannelsLast : Order::kChannelsFirst;
  set(new_type, new_sizes, Tensor::packed({}, new_sizes, order).steps);
}

Tensor Description::shape() const {
  require(!sizes.empty());
  return {{nullptr, element_type(type)}, sizes, steps};
}

Tensor Description::at(const void* data) const {
  require(data != nullptr);
  Tensor placed = shape();
  placed.array.data = const_cast<void*>(data);
  return placed;
}

Sizes sizes_from(int count, const int* numbers) {
  require(count > 0 && numbers != nullptr);
  refuse_unless(count <= CUDNN_DIM_MAX, CUDNN_STATUS_NOT_SUPPORTED);
  return {numbers, numbers + count};
}

void give_sizes(const Sizes& sizes, int room, int* numbers) {
  require(room >= 0);
  if (numbers) std::copy_n(sizes.begin(), std::min<size_t>(room, sizes.size()), numbers);
}

void give_each(const Sizes& sizes, std::initializer_list<int*> results) {
  require(sizes.size() == results.size());
  const Index* size = sizes.data();
  for (int* result : results) give(result, *size++);
}

double factor(const void* number, Type type) {
  require(number != nullptr);
  return load_number({number, wide_type(type)}).re;
}

void require_alike(const Tensor& first, std::initializer_list<Tensor> others) {
  for (const Tensor& other : others) require(other.sizes == first.sizes && other.type() == first.type());
}

namespace {

void get_tensor(cudnnTensorDescriptor_t handle, cudnnDataType_t* type, std::initializer_list<int*> sizes,
                std::initializer_list<int*> steps) {
  const Description& described = find<Description>(handle);
  give_each(described.sizes, sizes);
  give_each(described.steps, steps);
  give(type, described.type);
}

void get_tensor(cudnnTensorDescriptor_t handle, int room, cudnnDataType_t* type, int* rank, int* sizes,
                int* steps) {
  const Description& described = find<Description>(handle);
  give_sizes(described.sizes, room, sizes);
  give_sizes(described.steps, room, steps);
  give(type, described.type);
  give(rank, described.sizes.size());
}

void set_filter(cudnnFilterDescriptor_t handle, cudnnDataType_t type, cudnnTensorFormat_t format,
                const Sizes& sizes) {
  FilterDescription& described = find<FilterDescription>(handle);
  described.set(type, sizes, format);
  described.format = format;
}

void get_filter(cudnnFilterDescriptor_t handle, int room, cudnnDataType_t* type, cudnnTensorFormat_t* format,
                int* rank, int* sizes) {
  const FilterDescription& described = find<FilterDescription>(handle);
  give_sizes(described.sizes, room, sizes);
  give(type, described.type);
  give(format, described.format);
  give(rank, described.sizes.size());
}

void get_filter(cudnnFilterDescriptor_t handle, cudnnDataType_t* type, cudnnTensorFormat_t* format,
                std::initializer_list<int*> sizes) {
  give_each(find<FilterDescription>(handle).sizes, sizes);
  get_filter(handle, 0, type, format, nullptr, nullptr);
}

size_t size_in_bytes(const Tensor& tensor) { return tensor.span() * size_of(tensor.type()); }

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/tensors.inc"
