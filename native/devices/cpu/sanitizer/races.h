// Finds accesses to shared memory that conflict and are not ordered. docs/sanitizer.md gives the rules.
#pragma once

#include "devices/cpu/sanitizer/clocks.h"
#include "devices/cpu/sanitizer/deferred_reads.h"
#include "devices/cpu/sanitizer/reporter.h"
#include "devices/cpu/sanitizer/shadow.h"

namespace pobi::cpu::sanitizer {

class Races {
 public:
  Races(Reporter& reporter, const Clocks& clocks)
      : reporter_(reporter),
        clocks_(clocks),
        shadow_(reporter.check.shared_size),
        deferred_(reporter.check.shared_size) {}

  void read_plainly(const Site& site, Group group, const Offsets& offsets);

  // These two are for one lane. `value` is null if the bytes that it stores are not known.
  void read(const Site& site, Group lane, uint32_t offset);
  void write(const Site& site, Group lane, uint32_t offset, const char* value);

 private:
  Touch begin(const Site& site, Group group);
  void enter_deferred_reads();
  void enter_reads(Touch read, const Offsets& offsets);
  void enter_read(const Touch& read, uint32_t offset);
  void check_read(const Cell& cell, const Touch& read, uint32_t offset);
  void check_against(TouchList earlier, const Touch& write, uint32_t offset);
  void report(const Touch& earlier, Lanes culprits, const Touch& later, uint32_t thread, uint32_t offset);

  Reporter& reporter_;
  const Clocks& clocks_;
  uint64_t epoch_ = 0;
  Shadow shadow_;
  DeferredReads deferred_;
  Lanes reported_ = 0;  // so that an access counts once, however many cells it has
};

}  // namespace pobi::cpu::sanitizer
