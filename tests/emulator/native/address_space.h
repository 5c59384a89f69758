// The global memory that kernels may reach.
#pragma once

#include <map>

#include "field.h"

namespace emulator {

struct Region {
  u64 address;
  u64 size;
  u8* bytes;  // where the emulator finds it, which need not be at `address`
  bool is_writable;
};

class AddressSpace {
 public:
  void map(const Region& region);
  void unmap(u64 address);
  // The region that holds the address, or null
  const Region* find(u64 address) const;
  // A load may run on to the end of its own aligned unit, since compilers widen loads that far.
  u8* reach(u64 address, u64 size, bool writes);

 private:
  std::map<u64, Region> regions_;
  Region last_{};
};

}  // namespace emulator
