// Sharing memory with other devices and processes, where the runtime's call is not simply the driver's.
#include "api/face.h"
#include "core/peers.h"

namespace pobi::runtime {

void cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  const Context& context = current_context();
  DeviceSlot& slot = platform().slot(peer);
  require(flags == 0);
  slot.retain_for_runtime();
  enable_peer_access(context, slot.primary_context());
}

void cudaDeviceDisablePeerAccess(int peer) {
  disable_peer_access(current_context(), platform().slot(peer).primary_context());
}

void cudaMemPoolExportToShareableHandle(void* descriptor, cudaMemPool_t pool,
                                        cudaMemAllocationHandleType type, unsigned flags) {
  driver::cuMemPoolExportToShareableHandle(descriptor, pool, recast(type), flags);
}

void cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* descriptor,
                                          cudaMemAllocationHandleType type, unsigned flags) {
  driver::cuMemPoolImportFromShareableHandle(pool, descriptor, recast(type), flags);
}

}  // namespace pobi::runtime
