// Memory, events and pools that several processes share.
#include "api/face.h"
#include "core/event.h"
#include "core/memory_pool.h"
#include "core/shared_event.h"
#include "core/shared_memory.h"

namespace pobi::driver {
namespace {

template <class Handle>
Ticket ticket_in(const Handle& handle) {
  Ticket ticket;
  static_assert(sizeof handle == sizeof ticket);
  std::memcpy(static_cast<void*>(&ticket), &handle, sizeof ticket);
  return ticket;
}

template <class Handle>
void store_ticket(Handle* handle, const Ticket& ticket) {
  static_assert(sizeof *handle == sizeof ticket);
  std::memcpy(handle, &ticket, sizeof ticket);
}

}  // namespace

void cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  current_context();
  store_ticket(handle, export_memory(to_pointer(address)));
}

void cuIpcOpenMemHandle_v2(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  Context& context = current_context();
  require_flags(flags, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  *address = to_address(open_memory(ticket_in(handle), context));
}

void cuIpcCloseMemHandle(CUdeviceptr address) {
  current_context();
  close_memory(to_pointer(address));
}

void cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  const std::shared_ptr<SharedEvent> shared = handles<Event>().get(event)->shared;
  require(shared != nullptr, Status::kInvalidHandle);
  store_ticket(handle, shared->ticket());
}

void cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  Context& context = current_context();
  const Ticket ticket = ticket_in(handle);
  require(!is_own(ticket), Status::kInvalidContext);
  auto opened = std::make_shared<Event>(context, false, std::make_shared<SharedEvent>(ticket));
  store_handle(event, handles<Event>().add(std::move(opened), &context));
}

void cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool, CUmemAllocationHandleType type,
                                      unsigned long long flags) {
  require(flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  *static_cast<int*>(descriptor) = export_pool(*handles<MemoryPool>().get(pool, Status::kInvalidValue));
}

// The descriptor is passed in place of a pointer.
void cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor, CUmemAllocationHandleType type,
                                        unsigned long long flags) {
  require(flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  store_handle(pool, import_pool(static_cast<int>(to_address(descriptor))));
}

void cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  store_ticket(data, export_pool_memory(to_pointer(address)));
}

void cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool, CUmemPoolPtrExportData* data) {
  *address = to_address(
      import_pool_memory(ticket_in(*data), handles<MemoryPool>().get(pool, Status::kInvalidValue)));
}

}  // namespace pobi::driver
