// Batches of copies. A batch is checked whole, and then submitted as ordinary copies.
#include <vector>

#include "api/face.h"
#include "core/arrays.h"

namespace pobi::driver {
namespace {

class Batch {
 public:
  // On an error, `failed` gets the number of the copy that caused it, or else SIZE_MAX.
  Batch(CUstream handle, size_t count, size_t* failed) : failed_(failed) {
    blame(SIZE_MAX);
    stream_ = find_stream(handle);
    require(count > 0 && stream_ != stream_->context.legacy_stream);
  }

  void blame(size_t number) {
    if (failed_) *failed_ = number;
  }

  void add(const Copy& copy, CUmemcpySrcAccessOrder order, unsigned flags) {
    require(order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY);
    require_flags(flags, CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE);
    check_copy(copy, kInferred);
    if (order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL) stream_->check_not_captured();
    copies_.push_back(copy);
    // Pageable memory is always read before a copy's call returns.
    waits_ |= order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL && address_space().find(copy.from.base);
  }

  void submit() {
    blame(SIZE_MAX);
    for (const Copy& copy : copies_) submit_copy(copy, kInferred, *stream_, Form::kAsynchronous);
    if (waits_) stream_->context.wait_for(stream_->outstanding());
  }

 private:
  size_t* failed_;
  std::shared_ptr<Stream> stream_;
  std::vector<Copy> copies_;
  bool waits_ = false;
};

std::shared_ptr<Array> array_of(const CUmemcpy3DOperand& operand) {
  if (operand.type == CU_MEMCPY_OPERAND_TYPE_POINTER) return nullptr;
  require(operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY);
  return find_array(operand.op.array.array);
}

Region box_of(const CUmemcpy3DOperand& operand, size_t element_size, const Extent& extent) {
  if (std::shared_ptr<Array> array = array_of(operand)) {
    auto [x, y, z] = operand.op.array.offset;
    return array->box({checked_product(x, element_size), y, z}, extent);
  }
  const auto& memory = operand.op.ptr;
  size_t pitch = memory.rowLength ? checked_product(memory.rowLength, element_size) : extent.width;
  size_t height = memory.layerHeight ? memory.layerHeight : extent.height;
  require(pitch >= extent.width && height >= extent.height);
  return box_within(to_pointer(memory.ptr), pitch, height, {}, extent);
}

Copy copy_of(const CUDA_MEMCPY3D_BATCH_OP& operation) {
  auto [width, height, depth] = operation.extent;
  require(width > 0 && height > 0 && depth > 0);
  size_t element_size = common_element_size(array_of(operation.dst).get(), array_of(operation.src).get());
  Extent extent{checked_product(width, element_size), height, depth};
  return {box_of(operation.dst, element_size, extent), box_of(operation.src, element_size, extent), extent};
}

}  // namespace

void cuMemcpyBatchAsync(CUdeviceptr* targets, CUdeviceptr* sources, size_t* sizes, size_t count,
                        CUmemcpyAttributes* attributes, size_t* starts, size_t attribute_count,
                        size_t* failed, CUstream stream) {
  Batch batch(stream, count, failed);
  require(targets && sources && sizes && attributes && starts && attribute_count > 0 && starts[0] == 0);
  for (size_t group = 0; group < attribute_count; ++group) {
    size_t end = group + 1 < attribute_count ? starts[group + 1] : count;
    batch.blame(SIZE_MAX);
    require(starts[group] < end && end <= count);
    for (size_t number = starts[group]; number < end; ++number) {
      batch.blame(number);
      Copy copy{region(to_pointer(targets[number])), region(to_pointer(sources[number])), {sizes[number]}};
      batch.add(copy, attributes[group].srcAccessOrder, attributes[group].flags);
    }
  }
  batch.submit();
}

void cuMemcpyBatchAsync_v2(CUdeviceptr* targets, CUdeviceptr* sources, size_t* sizes, size_t count,
                           CUmemcpyAttributes* attributes, size_t* starts, size_t attribute_count,
                           CUstream stream) {
  cuMemcpyBatchAsync(targets, sources, sizes, count, attributes, starts, attribute_count, nullptr, stream);
}

void cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations, size_t* failed,
                          unsigned long long flags, CUstream stream) {
  Batch batch(stream, count, failed);
  require(operations && flags == 0);
  for (size_t number = 0; number < count; ++number) {
    batch.blame(number);
    batch.add(copy_of(operations[number]), operations[number].srcAccessOrder, operations[number].flags);
  }
  batch.submit();
}

void cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations, unsigned long long flags,
                             CUstream stream) {
  cuMemcpy3DBatchAsync(count, operations, nullptr, flags, stream);
}

}  // namespace pobi::driver
