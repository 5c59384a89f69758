// Reserving addresses, creating memory, and mapping the one to the other.
#include "core/virtual_memory.h"

#include "api/face.h"
#include "core/thread_state.h"

namespace pobi::driver {
namespace {

// A block of memory keeps one handle, which is valid while the program has references that it has not
// released.
class References {
 public:
  CUmemGenericAllocationHandle add(const std::shared_ptr<PhysicalMemory>& memory) {
    std::lock_guard lock(mutex_);
    if (!memory->handle) memory->handle = new_handle();
    return references_.emplace(to_address(memory->handle), memory)->first;
  }

  std::shared_ptr<PhysicalMemory> get(CUmemGenericAllocationHandle handle) {
    std::lock_guard lock(mutex_);
    return find(handle)->second;
  }

  void release(CUmemGenericAllocationHandle handle) {
    std::lock_guard lock(mutex_);
    references_.erase(find(handle));
  }

 private:
  using Table = std::multimap<CUmemGenericAllocationHandle, std::shared_ptr<PhysicalMemory>>;

  Table::iterator find(CUmemGenericAllocationHandle handle) {
    auto found = references_.find(handle);
    require(found != references_.end());
    return found;
  }

  std::mutex mutex_;
  Table references_;
};

References& references() { return immortal<References>(); }

Device& device_at(CUmemLocation location) {
  require(location.type != CU_MEM_LOCATION_TYPE_INVALID);
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, Status::kNotSupported);
  return platform().slot(location.id).device();
}

Device& check_properties(const CUmemAllocationProp& properties) {
  require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED);
  require((properties.requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) == 0,
          Status::kNotSupported);
  return device_at(properties.location);
}

Access access_of(CUmemAccess_flags flags) {
  switch (flags) {
    case CU_MEM_ACCESS_FLAGS_PROT_NONE: return Access::kNone;
    case CU_MEM_ACCESS_FLAGS_PROT_READ: return Access::kRead;
    case CU_MEM_ACCESS_FLAGS_PROT_READWRITE: return Access::kReadWrite;
    default: throw Error(Status::kInvalidValue);
  }
}

CUmemAccess_flags flags_of(Access access) {
  if (access == Access::kNone) return CU_MEM_ACCESS_FLAGS_PROT_NONE;
  return access == Access::kRead ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

// Queued work that met a missing page would crash the process.
void finish_queued_work() {
  const std::vector<Context*>& contexts = this_thread().contexts;
  if (!contexts.empty() && contexts.back()->alive) contexts.back()->synchronize();
}

}  // namespace

void cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                   CUmemAllocationGranularity_flags option) {
  require_flags(option, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  check_properties(*properties);
  *granularity = kMappingGranularity;
}

void cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr wish,
                         unsigned long long flags) {
  require(flags == 0);
  *address = to_address(reserve_addresses(size, alignment, to_pointer(wish)));
}

void cuMemAddressFree(CUdeviceptr address, size_t size) { free_addresses({to_pointer(address), size}); }

void cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
                 unsigned long long flags) {
  require(flags == 0);
  require(size <= check_properties(*properties).info().total_memory, Status::kOutOfMemory);
  *handle = references().add(
      PhysicalMemory::create(size, properties->location.id, properties->requestedHandleTypes != 0));
}

void cuMemRelease(CUmemGenericAllocationHandle handle) { references().release(handle); }

void cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  *handle = references().add(memory_at(address));
}

void cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                            CUmemGenericAllocationHandle handle) {
  auto memory = references().get(handle);
  *properties = {};
  properties->type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties->location = {CU_MEM_LOCATION_TYPE_DEVICE, memory->ordinal};
  if (memory->shareable) properties->requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
}

void cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                  CUmemAllocationHandleType type, unsigned long long flags) {
  require(flags == 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  *static_cast<int*>(descriptor) = references().get(handle)->share();
}

// The descriptor is passed in place of a pointer.
void cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                    CUmemAllocationHandleType type) {
  require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, Status::kNotSupported);
  *handle = references().add(PhysicalMemory::import(static_cast<int>(to_address(descriptor))));
}

void cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
              unsigned long long flags) {
  require(flags == 0);
  map_memory({to_pointer(address), size}, references().get(handle), offset);
}

void cuMemUnmap(CUdeviceptr address, size_t size) {
  finish_queued_work();
  unmap_memory({to_pointer(address), size});
}

void cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* descriptions, size_t count) {
  require(descriptions && count > 0);
  for (size_t position = 0; position < count; ++position) {
    device_at(descriptions[position].location);
    const Access access = access_of(descriptions[position].flags);
    if (access != Access::kReadWrite) finish_queued_work();
    set_access({to_pointer(address), size}, access);
  }
}

void cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  device_at(*location);
  *flags = flags_of(access_at(to_pointer(address)));
}

}  // namespace pobi::driver
