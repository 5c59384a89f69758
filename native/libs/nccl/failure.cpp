#include "libs/nccl/failure.h"

#include <mutex>

#include "core/immortal.h"
#include "jit/system.h"

namespace pobi::libs::nccl {
namespace {

// Of the whole process, since PyTorch asks for it on another thread.
struct LastMessage {
  std::mutex mutex;
  std::string text;
};

}  // namespace

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return {ncclSystemError, "the host is out of memory"};
  } catch (const std::exception&) {
    const Error error = current_error();
    if (*error.what() != '\0') return {ncclUnhandledCudaError, error.what()};
    return {ncclUnhandledCudaError, "CUDA gave error " + std::to_string(static_cast<int>(error.status()))};
  }
}

void announce(const Failure& failure) {
  if (failure.code != ncclInvalidArgument || !jit::environment("NCCL_DEBUG").empty()) {
    report("NCCL: " + failure.message);
  }
  LastMessage& last = immortal<LastMessage>();
  std::lock_guard lock(last.mutex);
  last.text = failure.message;
}

std::string last_announced() {
  LastMessage& last = immortal<LastMessage>();
  std::lock_guard lock(last.mutex);
  return last.text;
}

void refuse(ncclResult_t code, const std::string& reason) {
  const Failure failure(code, std::string(current_call()) + ": " + reason);
  announce(failure);
  throw failure;
}

}  // namespace pobi::libs::nccl
