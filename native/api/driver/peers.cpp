// The links between devices, and between a device and the host.
#include "core/peers.h"

#include "api/face.h"

namespace pobi::driver {
namespace {

bool checked_link(CUdevice from, CUdevice to) {
  require(from != to, Status::kInvalidDevice);
  return can_access_peer(from, to);
}

const Context& live_context(CUcontext handle) {
  const Context& context = Context::from_handle(handle);
  require(context.alive, Status::kInvalidContext);
  return context;
}

// The devices' atomic operations are the processor's own, so they are atomic for everyone.
unsigned atomic_capabilities(CUatomicOperation operation) {
  constexpr unsigned kBits32 = CU_ATOMIC_CAPABILITY_UNSIGNED | CU_ATOMIC_CAPABILITY_SCALAR_32;
  constexpr unsigned kAnyWord = kBits32 | CU_ATOMIC_CAPABILITY_SIGNED | CU_ATOMIC_CAPABILITY_SCALAR_64;
  require(static_cast<unsigned>(operation) < CU_ATOMIC_OPERATION_MAX);
  switch (operation) {
    case CU_ATOMIC_OPERATION_INTEGER_INCREMENT:
    case CU_ATOMIC_OPERATION_INTEGER_DECREMENT: return kBits32 | CU_ATOMIC_CAPABILITY_REDUCTION;
    case CU_ATOMIC_OPERATION_EXCHANGE:
    case CU_ATOMIC_OPERATION_CAS: return kAnyWord;
    case CU_ATOMIC_OPERATION_FLOAT_MIN:
    case CU_ATOMIC_OPERATION_FLOAT_MAX: return 0;  // PTX has no scalar form of these
    default: return kAnyWord | CU_ATOMIC_CAPABILITY_REDUCTION;
  }
}

void describe_atomics(unsigned* capabilities, const CUatomicOperation* operations, unsigned count,
                      bool is_linked) {
  require(capabilities && operations && count > 0);
  for (unsigned position = 0; position < count; ++position) {
    const unsigned native = atomic_capabilities(operations[position]);
    capabilities[position] = is_linked ? native : 0;
  }
}

}  // namespace

void cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  *can_access = can_access_peer(device, peer);
}

void cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  const Context& context = current_context();
  require(flags == 0);
  enable_peer_access(context, live_context(peer));
}

void cuCtxDisablePeerAccess(CUcontext peer) { disable_peer_access(current_context(), live_context(peer)); }

void cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice from, CUdevice to) {
  const bool is_linked = checked_link(from, to);
  switch (attribute) {
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED: *value = is_linked; break;
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:  // all links are equal
    case CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED: *value = 0; break;
    default: throw Error(Status::kInvalidValue);
  }
}

void cuDeviceGetP2PAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations,
                                      unsigned count, CUdevice from, CUdevice to) {
  describe_atomics(capabilities, operations, count, checked_link(from, to));
}

void cuDeviceGetHostAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations,
                                       unsigned count, CUdevice device) {
  int is_native;
  cuDeviceGetAttribute(&is_native, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED, device);
  describe_atomics(capabilities, operations, count, is_native);
}

}  // namespace pobi::driver
