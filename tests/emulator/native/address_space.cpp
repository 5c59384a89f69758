#include "address_space.h"

namespace emulator {

void AddressSpace::map(const Region& region) {
  Region& entry = regions_[region.address];
  if (region.size >= entry.size) entry = region;
}

void AddressSpace::unmap(u64 address) {
  regions_.erase(address);
  last_ = {};
}

const Region* AddressSpace::find(u64 address) const {
  // The nearest region need not be the one, since those that a test passes may lie within one another.
  for (auto entry = std::make_reverse_iterator(regions_.upper_bound(address)); entry != regions_.rend();
       ++entry) {
    if (address - entry->first < entry->second.size) return &entry->second;
  }
  return nullptr;
}

u8* AddressSpace::reach(u64 address, u64 size, bool writes) {
  const char* verb = writes ? "writing" : "reading";
  if (address - last_.address >= last_.size) {
    const Region* region = find(address);
    if (!region) fail("%s %lu bytes at %#lx, where nothing is mapped", verb, size, address);
    last_ = *region;
  }
  const u64 offset = address - last_.address;
  if (offset + size > last_.size && (writes || address % size)) {
    const Region* next = find(last_.address + last_.size);
    const bool continues =
        next && next->bytes == last_.bytes + last_.size && offset + size <= last_.size + next->size;
    if (!continues)
      fail("%s %lu bytes at offset %lu of an allocation of %lu", verb, size, offset, last_.size);
  }
  if (writes && !last_.is_writable) fail("writing %lu bytes at %#lx, which is read-only", size, address);
  return last_.bytes + offset;
}

}  // namespace emulator
