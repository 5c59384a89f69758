// Checks that each access of a block is aligned, and lies wholly in memory that its thread may use.
#pragma once

#include <array>

#include "devices/cpu/sanitizer/global_memory.h"
#include "devices/cpu/sanitizer/lanes.h"
#include "devices/cpu/sanitizer/reporter.h"

namespace pobi::cpu::sanitizer {

class Bounds {
 public:
  explicit Bounds(Reporter& reporter) : reporter_(reporter) {}

  void start(const KernelWorkspace& workspace);

  // The lanes whose access is good, and in memory that other threads can see.
  struct Verdict {
    Lanes global = 0;
    Lanes shared = 0;
  };

  // Reports bad addresses, and replaces them by harmless ones. `variables` matters if the site has one.
  Verdict check(const Site& site, Group group, uint64_t* addresses, const uint64_t* variables);

  void check_alignment(const Site& site, uint32_t thread, uint64_t address);

  // Whether the runtime may read these for a thread. A text is read to its end, or for `limit` bytes.
  bool check_bytes(const Site& site, uint32_t thread, uint64_t address, uint64_t size);
  bool check_text(const Site& site, uint32_t thread, uint64_t address, uint64_t limit = UINT64_MAX);

  Range shared() const { return shared_; }
  Range all_local() const;

 private:
  struct Access {
    const Site& site;
    uint32_t thread;
    uint64_t address;
    uint64_t size;
  };

  struct Remembered {
    Range range;
    uint64_t free_count = 0;
  };

  Verdict check_each(const Site& site, Group group, uint64_t* addresses, const uint64_t* variables);
  Range range_for(const Site& site, uint32_t thread, uint64_t address, uint64_t variable);
  Range area(Space space, uint32_t thread) const;
  Range remembered_global_range(const Site& site, uint64_t address);
  Range nearby_area(uint32_t thread, uint64_t address) const;
  void reject(const Access& access, Range range);
  void report(const Access& access, Space space, const Diagnosis& diagnosis, Status status);

  Reporter& reporter_;
  Range shared_;
  uint64_t local_start_ = 0;
  std::array<Remembered, 64> remembered_{};  // by site

  static constexpr size_t kLargestAccess = 256;
  alignas(kLargestAccess) const char zeros_[kLargestAccess] = {};
  alignas(kLargestAccess) char sink_[kLargestAccess] = {};
};

}  // namespace pobi::cpu::sanitizer
