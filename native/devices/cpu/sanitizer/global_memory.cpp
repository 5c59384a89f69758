#include "devices/cpu/sanitizer/global_memory.h"

#include <sys/mman.h>

#include "core/memory.h"
#include "core/virtual_memory.h"
#include "devices/cpu/sanitizer/findings.h"
#include "devices/cpu/sanitizer/guarded_memory.h"

namespace pobi::cpu::sanitizer {
namespace {

constexpr uint64_t kPage = 4096;
constexpr uint64_t kNullReach = 1 << 20;

void* pointer(uint64_t address) { return reinterpret_cast<void*>(address); }

Range range_of(const Allocation& allocation) {
  return {reinterpret_cast<uint64_t>(allocation.base), allocation.size};
}

// The program's own memory, or its own mapping.
Range unguarded_range(uint64_t address) {
  if (has_unmapped_part(pointer(address), 1)) return {};
  if (std::optional<AddressRange> mapping = mapped_range(pointer(address))) {
    bool writable = !lacks_access(mapping->base, 1, Access::kReadWrite);
    return {reinterpret_cast<uint64_t>(mapping->base), mapping->size, Space::kGlobal, writable};
  }
  std::shared_ptr<const Allocation> allocation = address_space().find(pointer(address));
  return allocation ? range_of(*allocation) : Range{};
}

std::string kind_name(uint64_t start) {
  std::shared_ptr<const Allocation> allocation = address_space().find(pointer(start));
  switch (allocation ? allocation->kind : MemoryKind::kDevice) {
    case MemoryKind::kManaged: return "managed allocation";
    case MemoryKind::kPinned: return "pinned allocation";
    case MemoryKind::kRegistered: return "registered host range";
    default: return "allocation";
  }
}

std::string extent(const Range& range) {
  return " of " + counted(range.size, "byte") + " at " + hexadecimal(range.start);
}

Diagnosis diagnose_near(const GuardedBlock& block, uint64_t address, uint64_t length) {
  bool is_stale = block.freed && block.distance(address) == 0;
  return {is_stale ? "use-after-free" : kOutOfBounds, [=] {
            Range range{block.start, block.size};
            std::string kind = block.owner == Owner::kKernel ? "device-malloc block" : kind_name(block.start);
            return range.relation(address, length) + (block.freed ? "the freed " : "the ") + kind +
                   extent(range);
          }};
}

bool is_host_memory(uint64_t address) {
  unsigned char resident;
  return mincore(pointer(address / kPage * kPage), 1, &resident) == 0;
}

// Registered memory has the host's other data all around it.
std::string registered_neighbour(uint64_t address, uint64_t length) {
  for (uint64_t distance = 0; distance < kPage; ++distance) {
    for (uint64_t near : {address - distance, address + distance}) {
      Range range = unguarded_range(near);
      if (range.size)
        return range.relation(address, length) + "the " + kind_name(range.start) + extent(range);
    }
  }
  return "";
}

}  // namespace

std::string Range::relation(uint64_t address, uint64_t length) const {
  auto offset = static_cast<int64_t>(address - start);
  if (offset < 0) return "is " + counted(start - address, "byte") + " before ";
  if (!holds(address)) return "is " + counted(offset - size, "byte") + " past the end of ";
  if (holds(address, length)) return "is " + counted(offset, "byte") + " into ";
  return "is inside, but the access runs " + counted(offset + length - size, "byte") + " past the end of ";
}

Range global_range(uint64_t address) {
  std::optional<GuardedBlock> block = nearest_block(address);
  if (!block) return unguarded_range(address);
  return block->freed || block->distance(address) > 0 ? Range{} : Range{block->start, block->size};
}

Diagnosis diagnose_global(uint64_t address, uint64_t length) {
  if (std::optional<GuardedBlock> block = nearest_block(address))
    return diagnose_near(*block, address, length);
  if (address < kNullReach) return {"null-pointer", [] { return "is null, or a small offset from null"; }};
  if (has_unmapped_part(pointer(address), 1)) {
    return {"unmapped", [] { return "is reserved, but is not mapped or has had no access granted"; }};
  }
  if (unguarded_range(address).size) {
    return {kOutOfBounds, [=] { return registered_neighbour(address, length); }};
  }
  if (!is_host_memory(address)) return {"wild-pointer", [] { return "is in no allocation, and near none"; }};
  return {"host-pointer", [=] {
            std::string neighbour = registered_neighbour(address, length);
            return "is in host memory that is not registered with CUDA" +
                   (neighbour.empty() ? "" : "; it " + neighbour);
          }};
}

}  // namespace pobi::cpu::sanitizer
