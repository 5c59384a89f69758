// Allocating memory, and what pointers report about themselves.
#include "core/memory.h"

#include <cstring>

#include "api/driver/locations.h"
#include "core/memory_pool.h"
#include "core/shared_memory.h"
#include "core/virtual_memory.h"

namespace pobi::driver {
namespace {

std::shared_ptr<const Allocation> known_allocation(const void* address,
                                                   Status otherwise = Status::kInvalidValue) {
  auto allocation = describe_address(address);
  require(allocation != nullptr, otherwise);
  return allocation;
}

AddressRange mapping_of(const Allocation& allocation, const void* address) {
  return mapped_range(address).value_or(AddressRange{allocation.base, allocation.size});
}

// What the current device may do. Only virtual memory has less than full access.
Access access_to(const Allocation& allocation, const void* address) {
  if (!allocation.base || has_unmapped_part(address, 1)) return Access::kNone;
  if (!mapped_range(address)) return Access::kReadWrite;
  return access_at(address, Location::of_device(current_ordinal()));
}

int handle_types_of(const Allocation& allocation, const void* address) {
  const bool shareable = allocation.pool ? allocation.pool->properties.shared_id != 0
                                         : mapped_range(address) && memory_at(address)->shareable;
  return shareable ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE;
}

// With no allocation, writes the null value of the attribute's type.
void write_attribute(void* data, CUpointer_attribute attribute, CUdeviceptr address,
                     const Allocation* allocation) {
  require(data != nullptr);
  const Allocation none{nullptr, 0, MemoryKind::kDevice, CU_DEVICE_INVALID, nullptr};
  const Allocation& found = allocation ? *allocation : none;
  const char* pointer = to_pointer(address);
  auto write = [data](auto value) { std::memcpy(data, &value, sizeof value); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return write(found.context ? found.context->handle : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return write(!allocation ? 0 : found.on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return write(allocation ? address_for_kernels(found, pointer) : nullptr);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return write(found.kind != MemoryKind::kDevice ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return write(found.id);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return write(found.ordinal);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return write(found.base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return write(found.size);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return write(found.pool ? found.pool->handle : nullptr);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return write(int{found.kind == MemoryKind::kManaged});
    case CU_POINTER_ATTRIBUTE_MAPPED: return write(int{allocation != nullptr});
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return write(mapping_of(found, pointer).base);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return write(mapping_of(found, pointer).size);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return write(flags_of(access_to(found, pointer)));
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return write(int{found.always_waits});
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: return write(int{can_export(found)});
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return write(handle_types_of(found, pointer));
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE: return write(0);
    default: throw Error(Status::kInvalidValue);
  }
}

}  // namespace

void cuMemGetInfo_v2(size_t* free, size_t* total) {
  const Device& device = current_context().device;
  if (free) *free = device.free_memory();
  if (total) *total = device.info().total_memory;
}

void cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  Context& context = current_context();
  require(size > 0);
  *address = to_address(allocate(context, size, MemoryKind::kDevice));
}

void cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                        unsigned element_size) {
  require(width > 0 && height > 0 && (element_size == 4 || element_size == 8 || element_size == 16));
  PitchedMemory memory = allocate_pitched(current_context(), width, height, 1);
  *address = to_address(memory.base);
  *pitch = memory.pitch;
}

void cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  require(size > 0 && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
  *address = to_address(allocate(current_context(), size, MemoryKind::kManaged, flags));
}

void cuMemFree_v2(CUdeviceptr address) { free_device_memory(to_pointer(address)); }

void cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  auto allocation = known_allocation(to_pointer(address), Status::kNotFound);
  const AddressRange range = mapping_of(*allocation, to_pointer(address));
  if (base) *base = to_address(range.base);
  if (size) *size = range.size;
}

void cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  require_flags(flags, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED);
  // With unified addressing, all pinned memory is mapped.
  *pointer = allocate(current_context(), size, MemoryKind::kPinned, flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

void cuMemAllocHost_v2(void** pointer, size_t size) { cuMemHostAlloc(pointer, size, 0); }
void cuMemFreeHost(void* pointer) { free_pinned_memory(pointer); }

void cuMemHostRegister_v2(void* pointer, size_t size, unsigned flags) {
  require_flags(flags, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                           CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY);
  register_host_memory(current_context(), pointer, size, flags);
}

void cuMemHostUnregister(void* pointer) { unregister_host_memory(pointer); }

void cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned flags) {
  const DeviceInfo& info = current_context().device.info();
  auto allocation = known_allocation(pointer);
  require(flags == 0 && allocation->kind != MemoryKind::kDevice);
  const void* mapped = address_for_kernels(*allocation, pointer);
  require_feature(mapped, info,
                  allocation->kind == MemoryKind::kRegistered ? "access by kernels to registered host memory"
                                                              : "access by kernels to pinned host memory");
  *address = to_address(mapped);
}

void cuMemHostGetFlags(unsigned* flags, void* pointer) {
  auto allocation = known_allocation(pointer);
  require(allocation->on_host());
  *flags = allocation->flags;
}

void cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  auto allocation = known_allocation(to_pointer(address));
  require(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation->kind != MemoryKind::kDevice);
  write_attribute(data, attribute, address, allocation.get());
}

void cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                            CUdeviceptr address) {
  require(attributes && data);
  auto allocation = describe_address(to_pointer(address));
  for (unsigned position = 0; position < count; ++position) {
    write_attribute(data[position], attributes[position], address, allocation.get());
  }
}

void cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  require(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
  const bool always_waits = *static_cast<const unsigned*>(value);
  auto allocation = address_space().amend(known_allocation(to_pointer(address))->base,
                                          [&](Allocation& amended) { amended.always_waits = always_waits; });

  // Synchronous copies that returned early are in the legacy stream.
  if (always_waits && allocation->context) allocation->context->legacy_stream->synchronize();
}

}  // namespace pobi::driver
