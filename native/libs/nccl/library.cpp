// Versions, messages and memory.
#include "core/handles.h"
#include "core/memory.h"
#include "libs/nccl/communicator.h"

namespace pobi::libs::nccl {
namespace {

const char* describe_result(ncclResult_t result) {
  switch (static_cast<int>(result)) {
    case ncclSuccess: return "no error";
    case ncclUnhandledCudaError: return "a CUDA call failed";
    case ncclSystemError: return "a call to the system failed";
    case ncclInternalError: return "internal error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage";
    case ncclRemoteError: return "another rank has gone, or the network failed";
    case ncclInProgress: return "in progress";
    case ncclTimeout: return "timeout";
    default: return "unknown result code";
  }
}

const char* last_error(ncclComm_t) {
  static thread_local std::string text;
  text = last_announced();
  return text.c_str();
}

// Registering is a hint. Collectives take any memory, and nothing here reaches into a window from afar.
struct Buffer {
  void* base;
};

void* register_buffer(ncclComm_t handle, void* base, size_t size) {
  find_made(handle);
  check_argument(base || size == 0, "the buffer is null");
  return handles<Buffer>().add(std::make_shared<Buffer>(Buffer{base}));
}

std::shared_ptr<Buffer> find_buffer(ncclComm_t handle, const void* buffer) {
  find(handle);
  return handles<Buffer>().get(buffer);
}

void deregister_buffer(ncclComm_t handle, const void* buffer) {
  find(handle);
  if (buffer) handles<Buffer>().remove(buffer);
}

}  // namespace
}  // namespace pobi::libs::nccl

#include "nccl/library.inc"
