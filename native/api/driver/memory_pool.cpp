// Memory pools and stream-ordered allocation.
#include "core/memory_pool.h"

#include "api/face.h"

namespace pobi::driver {
namespace {

using State = MemoryPool::State;

std::shared_ptr<MemoryPool> find_pool(const void* handle) {
  return handles<MemoryPool>().get(handle, Status::kInvalidValue);
}

bool* find_switch(State& state, CUmemPool_attribute attribute) {
  switch (attribute) {
    case CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES: return &state.reuse_follows_events;
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC: return &state.reuse_opportunistically;
    case CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: return &state.reuse_adds_dependencies;
    default: return nullptr;
  }
}

uint64_t read_size(const State& state, CUmemPool_attribute attribute) {
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return state.release_threshold;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return state.reserved.current;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return state.reserved.high;
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return state.used.current;
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return state.used.high;
    default: throw Error(Status::kInvalidValue);
  }
}

void write_size(State& state, CUmemPool_attribute attribute, uint64_t size) {
  if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
    state.release_threshold = size;
    return;
  }
  require(size == 0 &&
          (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH));
  MemoryPool::Gauge& gauge = attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH ? state.used : state.reserved;
  gauge.high = gauge.current;
}

}  // namespace

void cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  store_handle(pool, platform().slot(device).default_pool);
}

void cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  store_handle(pool, platform().slot(device).current_pool);
}

void cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  DeviceSlot& slot = platform().slot(device);
  require(find_pool(pool)->ordinal == device);
  slot.current_pool = pool;
}

void cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  require(properties->allocType != CU_MEM_ALLOCATION_TYPE_INVALID);
  if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
      properties->handleTypes != CU_MEM_HANDLE_TYPE_NONE ||
      properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
    throw Error(Status::kNotSupported,
                "memory pools of host, managed or shareable memory are not implemented");
  }
  int ordinal = properties->location.id;
  store_handle(pool, MemoryPool::create(platform().slot(ordinal).device(), ordinal, properties->maxSize));
}

void cuMemPoolDestroy(CUmemoryPool pool) {
  DeviceSlot& slot = platform().slot(find_pool(pool)->ordinal);
  require(pool != slot.default_pool);
  if (slot.current_pool == pool) slot.current_pool = slot.default_pool;
  handles<MemoryPool>().remove(pool, Status::kInvalidValue);
}

void cuMemPoolTrimTo(CUmemoryPool pool, size_t size) { find_pool(pool)->trim_to(size); }

void cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  find_pool(pool)->with_state([&](State& state) {
    if (const bool* enabled = find_switch(state, attribute)) {
      *static_cast<int*>(value) = *enabled;
    } else {
      *static_cast<uint64_t*>(value) = read_size(state, attribute);
    }
  });
}

void cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  find_pool(pool)->with_state([&](State& state) {
    if (bool* enabled = find_switch(state, attribute)) {
      *enabled = *static_cast<const int*>(value);
    } else {
      write_size(state, attribute, *static_cast<const uint64_t*>(value));
    }
  });
}

// A pool's own device always has full access, and there is no other device.
void cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* accesses, size_t count) {
  int ordinal = find_pool(pool)->ordinal;
  require(accesses || count == 0);
  for (const CUmemAccessDesc* access = accesses; access != accesses + count; ++access) {
    require(access->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    require(access->location.id == ordinal && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
            Status::kInvalidDevice);
  }
}

void cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  bool own = location->id == find_pool(pool)->ordinal && location->type == CU_MEM_LOCATION_TYPE_DEVICE;
  *flags = own ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool, CUstream stream) {
  *address = to_address(find_pool(pool)->allocate(size, *find_stream(stream)));
}

void cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream handle) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  *address =
      to_address(find_pool(platform().slot(stream->context.ordinal).current_pool)->allocate(size, *stream));
}

void cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  free_in_order(to_pointer(address), *find_stream(stream));
}

}  // namespace pobi::driver
