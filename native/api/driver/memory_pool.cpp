// Memory pools and stream-ordered allocation.
#include "core/memory_pool.h"

#include "api/driver/locations.h"
#include "core/peers.h"
#include "core/shared_pages.h"

namespace pobi::driver {
namespace {

using Properties = MemoryPool::Properties;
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

// Only managed memory may have no location.
Properties checked_properties(CUmemLocation location, CUmemAllocationType type) {
  if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) {
    return {location.type == CU_MEM_LOCATION_TYPE_NONE ? Location{} : checked_location(location),
            MemoryKind::kManaged};
  }
  require(type == CU_MEM_ALLOCATION_TYPE_PINNED);
  const Location checked = checked_location(location);
  return {checked, checked.is_device() ? MemoryKind::kDevice : MemoryKind::kPinned};
}

void* create_pool(const Properties& properties) {
  const int ordinal = provider_of(properties.location);
  return MemoryPool::create(platform().slot(ordinal).device(), ordinal, properties);
}

// The default and the current pool for one location and kind of memory.
struct Choice {
  void* default_pool;
  std::atomic<void*>& current_pool;
};

// Those for host and managed memory are made when they are first asked for.
Choice choice_for(const Properties& properties) {
  if (properties.kind == MemoryKind::kDevice) {
    DeviceSlot& slot = platform().slot(properties.location.id);
    return {slot.default_pool, slot.current_pool};
  }
  struct Pools {
    void* default_pool = nullptr;
    std::atomic<void*> current_pool{nullptr};
  };
  struct Table {
    std::mutex mutex;
    std::map<std::pair<Location, MemoryKind>, Pools> entries;
  };
  Table& table = immortal<Table>();
  std::lock_guard lock(table.mutex);
  Pools& pools = table.entries[{properties.location, properties.kind}];
  if (!pools.default_pool)
    pools.current_pool = pools.default_pool = create_pool({properties.location, properties.kind});
  return {pools.default_pool, pools.current_pool};
}

void make_current(const Properties& wanted, CUmemoryPool pool) {
  const Properties properties = find_pool(pool)->properties;
  require(properties.location == wanted.location && properties.kind == wanted.kind &&
          !properties.is_imported);
  choice_for(wanted).current_pool = pool;
}

// A pool's own location keeps full access, and only devices that can reach its memory may be given any.
Location checked_user(const MemoryPool& pool, const CUmemAccessDesc& description) {
  const Location home = pool.properties.location;
  const Location user = checked_location(description.location);
  const Access access = access_of(description.flags);
  require(user.is_device() || pool.properties.kind != MemoryKind::kDevice);
  if (user == home) {
    require(access == Access::kReadWrite || pool.properties.is_imported, Status::kInvalidDevice);
  } else if (user.is_device() && home.is_device()) {
    require(can_access_peer(user.id, home.id), Status::kInvalidDevice);
  }
  return user;
}

}  // namespace

void cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  store_handle(pool, platform().slot(device).default_pool);
}

void cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  store_handle(pool, platform().slot(device).current_pool);
}

void cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  make_current({checked_location({CU_MEM_LOCATION_TYPE_DEVICE, device})}, pool);
}

void cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  store_handle(pool, choice_for(checked_properties(*location, type)).default_pool);
}

void cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  store_handle(pool, choice_for(checked_properties(*location, type)).current_pool);
}

void cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  make_current(checked_properties(*location, type), pool);
}

void cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* wanted) {
  Properties properties = checked_properties(wanted->location, wanted->allocType);
  properties.max_size = wanted->maxSize;
  if (is_shareable(wanted->handleTypes, properties.location)) {
    require(properties.kind != MemoryKind::kManaged);
    properties.shared_id = unique_id();
  }
  store_handle(pool, create_pool(properties));
}

void cuMemPoolDestroy(CUmemoryPool pool) {
  const Choice choice = choice_for(find_pool(pool)->properties);
  require(pool != choice.default_pool);
  if (choice.current_pool == pool) choice.current_pool = choice.default_pool;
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

void cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* descriptions, size_t count) {
  std::shared_ptr<MemoryPool> pool = find_pool(handle);
  require(descriptions || count == 0);
  for (size_t position = 0; position < count; ++position) {
    const Location user = checked_user(*pool, descriptions[position]);
    pool->with_state(
        [&](State& state) { state.permissions.grant(user, access_of(descriptions[position].flags)); });
  }
}

void cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool handle, CUmemLocation* location) {
  std::shared_ptr<MemoryPool> pool = find_pool(handle);
  const Location user = checked_location(*location);
  const bool is_managed = pool->properties.kind == MemoryKind::kManaged;
  pool->with_state(
      [&](State& state) { *flags = flags_of(is_managed ? Access::kReadWrite : state.permissions.of(user)); });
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
