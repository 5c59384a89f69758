// The ends of a communicator.
#include "core/handles.h"
#include "libs/nccl/communicator.h"

namespace pobi::libs::nccl {
namespace {

std::shared_ptr<Communicator> take(ncclComm_t handle) {
  find(handle);
  return handles<Communicator>().remove(handle);
}

void finalize(ncclComm_t handle) {
  if (handle) find(handle)->finalize();
}

void destroy(ncclComm_t handle) {
  if (handle) take(handle)->destroy();
}

void abort(ncclComm_t handle) {
  if (handle) take(handle)->abort();
}

void revoke(ncclComm_t handle, int flags) {
  check_argument(flags == NCCL_REVOKE_DEFAULT, "the flags are unknown");
  if (handle) find_made(handle)->abort();
}

}  // namespace
}  // namespace pobi::libs::nccl

#include "nccl/communicators.inc"
