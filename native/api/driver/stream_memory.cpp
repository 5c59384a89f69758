// Streams that write a word of memory, or wait for one.
#include <optional>
#include <vector>

#include "api/face.h"
#include "core/memory.h"
#include "core/virtual_memory.h"

namespace pobi::driver {
namespace {

using Kind = WordOperation::Kind;

WordOperation checked_operation(Kind kind, CUdeviceptr address, uint64_t value, uint32_t size) {
  char* word = to_pointer(address);
  auto allocation = address_space().find(word);
  require(address % size == 0 && allocation && size <= allocation->bytes_from(word));
  require(allocation->kind != MemoryKind::kManaged);  // as CUDA documents
  require(!lacks_access(word, size, kind == Kind::kStore ? Access::kReadWrite : Access::kRead));
  return {kind, word, value, size};
}

WordOperation write_operation(CUdeviceptr address, uint64_t value, uint32_t size, unsigned flags) {
  require_flags(flags, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
  return checked_operation(Kind::kStore, address, value, size);
}

WordOperation wait_operation(CUdeviceptr address, uint64_t value, uint32_t size, unsigned flags) {
  require(!(flags & CU_STREAM_WAIT_VALUE_FLUSH), Status::kNotSupported);  // there are no remote writes
  switch (flags) {
    case CU_STREAM_WAIT_VALUE_GEQ: return checked_operation(Kind::kAwaitAtLeast, address, value, size);
    case CU_STREAM_WAIT_VALUE_EQ: return checked_operation(Kind::kAwaitEqual, address, value, size);
    case CU_STREAM_WAIT_VALUE_AND: return checked_operation(Kind::kAwaitAnd, address, value, size);
    case CU_STREAM_WAIT_VALUE_NOR: return checked_operation(Kind::kAwaitNor, address, value, size);
    default: throw Error(Status::kInvalidValue);
  }
}

// A barrier needs no command, because every store is one already.
std::optional<WordOperation> operation_of(const CUstreamBatchMemOpParams& parameters) {
  const auto& wait = parameters.waitValue;
  const auto& write = parameters.writeValue;
  switch (parameters.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32: return wait_operation(wait.address, wait.value, 4, wait.flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64: return wait_operation(wait.address, wait.value64, 8, wait.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32: return write_operation(write.address, write.value, 4, write.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return write_operation(write.address, write.value64, 8, write.flags);
    case CU_STREAM_MEM_OP_BARRIER:
      require_flags(parameters.memoryBarrier.flags, CU_STREAM_MEMORY_BARRIER_TYPE_GPU);
      return std::nullopt;
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES: throw Error(Status::kNotSupported);
    default: throw Error(Status::kInvalidValue);
  }
}

}  // namespace

void cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  find_stream(stream)->submit(write_operation(address, value, sizeof value, flags));
}

void cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  find_stream(stream)->submit(write_operation(address, value, sizeof value, flags));
}

void cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  find_stream(stream)->submit(wait_operation(address, value, sizeof value, flags));
}

void cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  find_stream(stream)->submit(wait_operation(address, value, sizeof value, flags));
}

// All are checked before any is submitted.
void cuStreamBatchMemOp_v2(CUstream handle, unsigned count, CUstreamBatchMemOpParams* parameters,
                           unsigned flags) {
  constexpr unsigned kMaxCount = 255;
  std::shared_ptr<Stream> stream = find_stream(handle);
  require(flags == 0 && count <= kMaxCount && (parameters || count == 0));
  std::vector<WordOperation> operations;
  for (unsigned position = 0; position < count; ++position) {
    if (auto operation = operation_of(parameters[position])) operations.push_back(*operation);
  }
  for (const WordOperation& operation : operations) stream->submit(operation);
}

}  // namespace pobi::driver
