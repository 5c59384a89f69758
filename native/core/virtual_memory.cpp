#include "core/virtual_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <mutex>

#include "core/descriptor.h"
#include "core/immortal.h"
#include "core/memory.h"
#include "core/platform.h"
#include "core/status.h"

namespace pobi {
namespace {

constexpr int kPlaceholder = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct Mapping {
  size_t size;
  std::shared_ptr<PhysicalMemory> memory;
  Permissions permissions = {};
};

struct Reservation {
  size_t size;
};

struct Layout {
  std::mutex mutex;
  std::map<const char*, Reservation> reservations;
  std::map<const char*, Mapping> mappings;
};

template <class Ranges>
auto holding(Ranges& ranges, const void* address) {
  const char* byte = static_cast<const char*>(address);
  auto after = ranges.upper_bound(byte);
  if (after == ranges.begin()) return ranges.end();
  auto found = std::prev(after);
  return byte < found->first + found->second.size ? found : ranges.end();
}

// The end of the ranges that follow each other from the one that holds `range.base`, once it covers `range`.
template <class Ranges>
const char* end_of_run(Ranges& ranges, AddressRange range) {
  const char* reached = range.base;
  while (reached < range.end()) {
    auto next = holding(ranges, reached);
    require(next != ranges.end());
    reached = next->first + next->second.size;
  }
  return reached;
}

void require_granular(AddressRange range) {
  const auto address = reinterpret_cast<uintptr_t>(range.base);
  checked_sum(address, range.size);
  require(range.size > 0 && range.size % kMappingGranularity == 0 && address % kMappingGranularity == 0);
}

void require_whole_mappings(Layout& layout, AddressRange range) {
  require_granular(range);
  require(layout.mappings.count(range.base) && end_of_run(layout.mappings, range) == range.end());
}

void require_unmapped(Layout& layout, AddressRange range) {
  require(holding(layout.mappings, range.base) == layout.mappings.end());
  require(layout.mappings.lower_bound(range.base) == layout.mappings.lower_bound(range.end()));
}

Mapping mapping_at(const void* address) {
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  auto found = holding(layout.mappings, address);
  require(found != layout.mappings.end());
  return found->second;
}

char* reserve_aligned(size_t size, size_t alignment, void* wish) {
  if (wish && reinterpret_cast<uintptr_t>(wish) % alignment == 0) {
    void* start = mmap(wish, size, PROT_NONE, kPlaceholder, -1, 0);
    if (start == wish) return static_cast<char*>(start);
    if (start != MAP_FAILED) munmap(start, size);
  }
  void* start = mmap(nullptr, checked_sum(size, alignment), PROT_NONE, kPlaceholder, -1, 0);
  require(start != MAP_FAILED, Status::kOutOfMemory);
  const size_t before = -reinterpret_cast<uintptr_t>(start) % alignment;
  char* base = static_cast<char*>(start) + before;
  if (before > 0) munmap(start, before);
  munmap(base + size, alignment - before);
  return base;
}

// The file's name tells a process that imports it where the memory is.
std::string file_name(Location location) {
  if (!location.is_device()) return "pobi-host-memory";
  return "pobi-memory-" + std::to_string(platform().slot(location.id).device().info().number);
}

Location location_of_file(int descriptor) {
  char name[64] = "";
  require(readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), name, sizeof name - 1) > 0);
  int number;
  if (std::sscanf(name, "/memfd:pobi-memory-%d", &number) == 1) {
    return Location::of_device(platform().ordinal_of(number).value_or(0));
  }
  require(std::string(name) == "/memfd:pobi-host-memory (deleted)");
  return {Location::Kind::kHostNode};
}

// Mappings are made of the host's pages. A process's devices are all of one kind.
void require_virtual_memory() {
  const DeviceInfo& info = platform().slot(0).device().info();
  require_feature(info.abilities.reaches_any_page, info, "virtual memory management");
}

int protection_for(Access access) {
  if (access == Access::kNone) return PROT_NONE;
  return access == Access::kRead ? PROT_READ : PROT_READ | PROT_WRITE;
}

}  // namespace

std::shared_ptr<PhysicalMemory> PhysicalMemory::create(size_t size, Location location, bool shareable) {
  require_virtual_memory();
  require_granular({nullptr, size});
  const int descriptor = require_descriptor(memfd_create(file_name(location).c_str(), MFD_CLOEXEC));
  auto memory = std::make_shared<PhysicalMemory>(descriptor, size, location, shareable);
  require(ftruncate(descriptor, size) == 0, Status::kOutOfMemory);
  return memory;
}

std::shared_ptr<PhysicalMemory> PhysicalMemory::import(int descriptor) {
  require_virtual_memory();
  struct stat status;
  require(fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode));
  const size_t size = status.st_size;
  require_granular({nullptr, size});
  const Location location = location_of_file(descriptor);
  return std::make_shared<PhysicalMemory>(require_descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), size,
                                          location, true);
}

PhysicalMemory::~PhysicalMemory() { close(descriptor); }

int PhysicalMemory::share() const {
  require(shareable);
  return require_descriptor(dup(descriptor));
}

char* reserve_addresses(size_t size, size_t alignment, void* wish) {
  require_virtual_memory();
  require_granular({static_cast<char*>(wish), size});
  require((alignment & (alignment - 1)) == 0);
  char* base = reserve_aligned(size, std::max(alignment, kMappingGranularity), wish);
  address_space().add({base, size, MemoryKind::kDevice, 0, nullptr});
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  layout.reservations[base] = {size};
  return base;
}

void free_addresses(AddressRange range) {
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  auto reservation = layout.reservations.find(range.base);
  require(reservation != layout.reservations.end() && reservation->second.size == range.size);
  require_unmapped(layout, range);
  layout.reservations.erase(reservation);
  address_space().remove(range.base);
  munmap(range.base, range.size);
}

void map_memory(AddressRange range, std::shared_ptr<PhysicalMemory> memory, size_t offset) {
  require_granular(range);
  require(offset % kMappingGranularity == 0 && checked_sum(offset, range.size) <= memory->size);
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  end_of_run(layout.reservations, range);
  require_unmapped(layout, range);
  void* start = mmap(range.base, range.size, PROT_NONE, MAP_SHARED | MAP_FIXED, memory->descriptor, offset);
  require(start != MAP_FAILED, Status::kOutOfMemory);
  layout.mappings[range.base] = {range.size, std::move(memory)};
}

void unmap_memory(AddressRange range) {
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  require_whole_mappings(layout, range);
  void* start = mmap(range.base, range.size, PROT_NONE, kPlaceholder | MAP_FIXED, -1, 0);
  require(start != MAP_FAILED, Status::kOutOfMemory);
  layout.mappings.erase(layout.mappings.find(range.base), layout.mappings.lower_bound(range.end()));
}

void set_access(AddressRange range, Location user, Access access) {
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  require_whole_mappings(layout, range);
  const auto end = layout.mappings.lower_bound(range.end());
  for (auto entry = layout.mappings.find(range.base); entry != end; ++entry) {
    auto& [base, mapping] = *entry;
    require(user.is_device() || mapping.memory->location.is_host());
    mapping.permissions.grant(user, access);
    const int protection = protection_for(mapping.permissions.widest());
    require(mprotect(const_cast<char*>(base), mapping.size, protection) == 0, Status::kOutOfMemory);
  }
}

Access access_at(const void* address, Location user) { return mapping_at(address).permissions.of(user); }
std::shared_ptr<PhysicalMemory> memory_at(const void* address) { return mapping_at(address).memory; }

std::optional<AddressRange> mapped_range(const void* address) {
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  auto found = holding(layout.mappings, address);
  if (found == layout.mappings.end()) return std::nullopt;
  return AddressRange{const_cast<char*>(found->first), found->second.size};
}

bool lacks_access(const void* base, size_t size, Access needed) {
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  if (holding(layout.reservations, base) == layout.reservations.end()) return false;
  const char* reached = static_cast<const char*>(base);
  for (const char* end = reached + size; reached < end;) {
    auto mapping = holding(layout.mappings, reached);
    if (mapping == layout.mappings.end() || mapping->second.permissions.widest() < needed) return true;
    reached = mapping->first + mapping->second.size;
  }
  return false;
}

std::shared_ptr<const Allocation> describe_address(const void* address) {
  auto allocation = address_space().find(address);
  if (!allocation || allocation->storage || allocation->kind != MemoryKind::kDevice) return allocation;
  Layout& layout = immortal<Layout>();
  std::lock_guard lock(layout.mutex);
  auto mapping = holding(layout.mappings, address);
  if (mapping == layout.mappings.end()) return allocation;
  const Location location = mapping->second.memory->location;
  auto described = std::make_shared<Allocation>(*allocation);
  if (location.is_device()) described->ordinal = location.id;
  if (location.is_host()) described->kind = MemoryKind::kPinned;
  return described;
}

}  // namespace pobi
