// Reserving addresses, creating memory, and mapping the one to the other.
#include "core/virtual_memory.h"

#include "api/driver/locations.h"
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

Location checked_home(const CUmemAllocationProp& properties) {
  require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED);
  const Location location = checked_location(properties.location);
  is_shareable(properties.requestedHandleTypes, location);
  return location;
}

// In a grant of access, the host's node does not matter.
Location checked_user(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA) location.id = 0;
  return checked_location(location);
}

// Queued work that met a missing page would fault.
void finish_queued_work() {
  const std::vector<Context*>& contexts = this_thread().contexts;
  if (!contexts.empty() && contexts.back()->alive) contexts.back()->synchronize();
}

}  // namespace

void cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                   CUmemAllocationGranularity_flags option) {
  require_flags(option, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  checked_home(*properties);
  *granularity = kMappingGranularity;
}

void cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr wish,
                         unsigned long long flags) {
  require(flags == 0);
  *address = to_address(reserve_addresses(size, alignment, to_pointer(wish)));
}

void cuMemAddressFree(CUdeviceptr address, size_t size) { free_addresses({to_pointer(address), size}); }

// Compression is a wish that CUDA may ignore. The handle's properties say that there is none.
void cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
                 unsigned long long flags) {
  require(flags == 0);
  const Location location = checked_home(*properties);
  require(size <= platform().slot(provider_of(location)).device().info().total_memory, Status::kOutOfMemory);
  *handle = references().add(PhysicalMemory::create(size, location, properties->requestedHandleTypes != 0));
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
  properties->location = driver_location(memory->location);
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
    const Location user = checked_user(descriptions[position].location);
    const Access access = access_of(descriptions[position].flags);
    if (access != Access::kReadWrite) finish_queued_work();
    set_access({to_pointer(address), size}, user, access);
  }
}

void cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  *flags = flags_of(access_at(to_pointer(address), checked_user(*location)));
}

}  // namespace pobi::driver
