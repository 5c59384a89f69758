#include "core/shared_memory.h"

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>

#include "core/context.h"
#include "core/descriptor.h"
#include "core/immortal.h"
#include "core/memory_pool.h"
#include "core/platform.h"

namespace pobi {
namespace {

struct Exports {
  std::mutex mutex;  // so that an allocation gets only one ticket
};

struct Opening {
  std::string ticket;
  const Context* context;

  bool operator<(const Opening& other) const {
    return std::tie(ticket, context) < std::tie(other.ticket, other.context);
  }
};

// A context that is reset frees its memory without telling this table, so entries are checked before use.
struct Openings {
  struct Entry {
    std::weak_ptr<void> memory;
    size_t count = 0;
  };

  std::mutex mutex;
  std::map<Opening, Entry> entries;
  std::map<const void*, Opening> by_address;
};

constexpr char kPoolFormat[] = "pobi memory pool, version 1";

struct PoolFile {
  char format[sizeof kPoolFormat];
  uint64_t id;
  Location::Kind location;
  int device_number;
};

uint16_t device_number_of(int ordinal) { return platform().slot(ordinal).device().info().number; }

void require_sharing(const Context& context) {
  const DeviceInfo& info = context.device.info();
  require_feature(info.is_cpu(), info, "sharing device memory between processes");
}

// The same storage, which gives its pages back before it is freed.
std::shared_ptr<void> move_to_shared_pages(const Allocation& allocation) {
  std::shared_ptr<void> pages;
  allocation.context->device.pause([&] { pages = share_in_place(allocation.base, allocation.size); });
  return {allocation.base, [pages, storage = allocation.storage](void*) mutable {
            pages.reset();
            storage.reset();
          }};
}

Ticket put_on_offer(const Allocation& allocation, Ticket::Kind kind, std::shared_ptr<void> pages) {
  Ticket subject{kind, device_number_of(allocation.ordinal), 0, allocation.base, allocation.size};
  if (allocation.pool) subject.pool_id = allocation.pool->properties.shared_id;
  auto offer = std::make_shared<Offer>(subject, pages);
  address_space().amend(allocation.base, [&](Allocation& amended) {
    amended.storage = pages;
    amended.offer = offer;
  });
  return offer->ticket();
}

}  // namespace

bool can_export(const Allocation& allocation) {
  return allocation.kind == MemoryKind::kDevice && allocation.storage && allocation.context &&
         !allocation.pool && !allocation.is_opened && allocation.context->device.info().is_cpu();
}

Ticket export_memory(const void* address) {
  std::lock_guard lock(immortal<Exports>().mutex);
  auto allocation = address_space().find(address);
  if (allocation && allocation->context) require_sharing(*allocation->context);
  require(allocation && can_export(*allocation));
  if (allocation->offer) return allocation->offer->ticket();
  return put_on_offer(*allocation, Ticket::Kind::kMemory, move_to_shared_pages(*allocation));
}

void* open_memory(const Ticket& ticket, Context& context) {
  require_sharing(context);
  require(!is_own(ticket), Status::kInvalidContext);
  const Opening opening{std::string(reinterpret_cast<const char*>(&ticket), sizeof ticket), &context};
  Openings& openings = immortal<Openings>();
  std::lock_guard lock(openings.mutex);
  if (auto entry = openings.entries.find(opening); entry != openings.entries.end()) {
    if (std::shared_ptr<void> memory = entry->second.memory.lock()) {
      ++entry->second.count;
      return memory.get();
    }
  }
  std::shared_ptr<void> memory = map_offered(ticket, Ticket::Kind::kMemory);
  const int ordinal = platform().ordinal_of(ticket.device_number).value_or(context.ordinal);
  Allocation allocation{static_cast<char*>(memory.get()), ticket.size, MemoryKind::kDevice, ordinal,
                        &context};
  allocation.storage = memory;
  allocation.is_opened = true;
  address_space().add(std::move(allocation));
  openings.entries[opening] = {memory, 1};
  openings.by_address.insert_or_assign(memory.get(), opening);
  return memory.get();
}

void close_memory(void* base) {
  auto allocation = address_space().find(base);
  require(allocation && allocation->base == base && allocation->is_opened);
  Openings& openings = immortal<Openings>();
  std::unique_lock lock(openings.mutex);
  auto opening = openings.by_address.find(base);
  require(opening != openings.by_address.end());
  if (--openings.entries.at(opening->second).count > 0) return;
  openings.entries.erase(opening->second);
  openings.by_address.erase(opening);
  lock.unlock();
  remove_when_unused(*allocation);
}

int export_pool(const MemoryPool& pool) {
  require(pool.properties.shared_id != 0 && !pool.properties.is_imported);
  PoolFile contents;
  std::memset(&contents, 0, sizeof contents);
  std::memcpy(contents.format, kPoolFormat, sizeof kPoolFormat);
  contents.id = pool.properties.shared_id;
  contents.location = pool.properties.location.kind;
  contents.device_number = device_number_of(pool.ordinal);
  Descriptor file(require_descriptor(memfd_create("pobi-pool", 0)));
  require(write(file.get(), &contents, sizeof contents) == sizeof contents, Status::kOutOfMemory);
  return file.release();
}

void* import_pool(int descriptor) {
  PoolFile contents;
  require(pread(descriptor, &contents, sizeof contents, 0) == sizeof contents);
  require(std::memcmp(contents.format, kPoolFormat, sizeof kPoolFormat) == 0);
  const int ordinal = platform().ordinal_of(contents.device_number).value_or(0);
  MemoryPool::Properties properties{Location::of_device(ordinal)};
  if (contents.location != Location::Kind::kDevice)
    properties = {{Location::Kind::kHostNode}, MemoryKind::kPinned};
  properties.shared_id = contents.id;
  properties.is_imported = true;
  return MemoryPool::create(platform().slot(ordinal).device(), ordinal, properties);
}

Ticket export_pool_memory(const void* address) {
  std::lock_guard lock(immortal<Exports>().mutex);
  auto allocation = address_space().find(address);
  require(allocation && allocation->pool);
  require(allocation->pool->properties.shared_id != 0 && !allocation->pool->properties.is_imported);
  if (allocation->offer) return allocation->offer->ticket();
  return put_on_offer(*allocation, Ticket::Kind::kPoolMemory, allocation->storage);
}

void* import_pool_memory(const Ticket& ticket, std::shared_ptr<MemoryPool> pool) {
  require(pool->properties.is_imported && pool->properties.shared_id == ticket.pool_id);
  std::shared_ptr<void> memory;
  try {
    memory = map_offered(ticket, Ticket::Kind::kPoolMemory);
  } catch (const Error& error) {
    if (error.status() != Status::kInvalidHandle) throw;
    throw Error(Status::kInvalidValue, error.what());  // the only such error that CUDA lists for this call
  }
  char* base = static_cast<char*>(memory.get());
  address_space().add({base, ticket.size, pool->properties.kind, pool->ordinal, nullptr, 0, memory, pool});
  return base;
}

}  // namespace pobi
