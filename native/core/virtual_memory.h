// Addresses and memory that a program obtains separately, and maps to each other itself. The pages are the
// host's, so this serves the devices that work in host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "core/location.h"
#include "core/memory.h"

namespace pobi {

// Sizes, addresses and offsets are multiples of this, as on NVIDIA's GPUs.
constexpr size_t kMappingGranularity = 2 << 20;

// Pages with no address: a file in memory. They last for as long as a handle or a mapping holds them.
class PhysicalMemory {
 public:
  static std::shared_ptr<PhysicalMemory> create(size_t size, Location location, bool shareable);

  // From what `share` gave, perhaps in another process.
  static std::shared_ptr<PhysicalMemory> import(int descriptor);

  PhysicalMemory(int descriptor, size_t size, Location location, bool shareable)
      : descriptor(descriptor), size(size), location(location), shareable(shareable) {}
  PhysicalMemory(const PhysicalMemory&) = delete;
  ~PhysicalMemory();

  // A new file descriptor, which the program closes.
  int share() const;

  const int descriptor;
  const size_t size;
  const Location location;
  const bool shareable;
  void* handle = nullptr;  // the program's name for it
};

struct AddressRange {
  char* base;
  size_t size;

  char* end() const { return base + size; }
};

// `wish` is only a hint, and may be null.
char* reserve_addresses(size_t size, size_t alignment, void* wish);
void free_addresses(AddressRange range);

// The range starts with no access. Pages have one protection, so each user gets the widest that any has.
void map_memory(AddressRange range, std::shared_ptr<PhysicalMemory> memory, size_t offset);

// For these two, the range is one or more whole mappings, side by side.
void unmap_memory(AddressRange range);
void set_access(AddressRange range, Location user, Access access);

// For these two, the address must be mapped.
Access access_at(const void* address, Location user);
std::shared_ptr<PhysicalMemory> memory_at(const void* address);

// The mapping that holds an address, if one does.
std::optional<AddressRange> mapped_range(const void* address);

// Whether a range starts in reserved addresses, and some of it is not mapped or has less access than needed.
bool lacks_access(const void* base, size_t size, Access needed);
inline bool has_unmapped_part(const void* base, size_t size) {
  return lacks_access(base, size, Access::kRead);
}

// The allocation that holds an address, or null. A reservation takes the kind and the device of the memory
// that is mapped at the address.
std::shared_ptr<const Allocation> describe_address(const void* address);

}  // namespace pobi
