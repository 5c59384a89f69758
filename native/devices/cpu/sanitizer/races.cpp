#include "devices/cpu/sanitizer/races.h"

#include <cstring>

namespace pobi::cpu::sanitizer {
namespace {

// For two accesses, one of them a write, that nothing orders.
Severity severity_of(const Touch& first, const Touch& second) {
  auto either_is = [&](Strength strength) {
    return first.strength == strength || second.strength == strength;
  };
  if (!either_is(Strength::kPlain))
    return either_is(Strength::kAtomic) ? Severity::kNone : Severity::kWarning;
  bool counts_on_lockstep = either_is(Strength::kVolatile) && first.group.warp == second.group.warp;
  return counts_on_lockstep ? Severity::kWarning : Severity::kError;
}

bool is_strong(const Touch& touch) { return touch.strength != Strength::kPlain; }

const char* race_name(const Site& earlier, const Site& later) {
  if (earlier.event == Event::kLoad) return "read-write";
  return later.event == Event::kLoad ? "write-read" : "write-write";
}

}  // namespace

Touch Races::begin(const Site& site, Group group) {
  if (epoch_ != clocks_.epoch()) {
    epoch_ = clocks_.epoch();
    shadow_.forget();
    deferred_.forget();
  }
  reported_ = 0;
  return {group, clocks_.now(), site.strength, &site};
}

void Races::read_plainly(const Site& site, Group group, const Offsets& offsets) {
  const Touch read = begin(site, group);
  const Zones zones = deferred_.zones_of(read, offsets);
  if (deferred_.try_add(read, offsets, zones)) return;
  if (deferred_.is_full() || deferred_.has_any_in(zones)) enter_deferred_reads();
  enter_reads(read, offsets);
}

void Races::read(const Site& site, Group lane, uint32_t offset) { enter_read(begin(site, lane), offset); }

// They find no race, since what they read has not been written.
void Races::enter_deferred_reads() {
  deferred_.drain([this](const Touch& read, const Offsets& offsets) { enter_reads(read, offsets); });
}

// Neighbours often read the same address, and then make one entry.
void Races::enter_reads(Touch read, const Offsets& offsets) {
  for (Lanes rest = read.group.lanes; rest;) {
    const uint32_t offset = offsets[first_lane(rest)];
    const Lanes before = rest;
    while (rest && offsets[first_lane(rest)] == offset) rest &= rest - 1;
    read.group.lanes = before ^ rest;
    enter_read(read, offset);
  }
}

void Races::enter_read(const Touch& read, uint32_t offset) {
  const uint32_t warp_bit = 1u << read.group.warp;
  shadow_.each_cell(offset, read.site->size, [&](Cell& cell, uint32_t at, uint32_t) {
    if (cell.writes) {
      check_read(cell, read, at);
      // The thread that has seen a flag may go on to reset it.
      if (read.strength == Strength::kAtomic) shadow_.remove_if(cell.writes, is_strong);
    }
    if (cell.reading_warps & warp_bit) return shadow_.supersede(cell.reads, read);
    cell.reading_warps |= warp_bit;
    shadow_.push(cell.reads, read);
  });
}

void Races::write(const Site& site, Group lane, uint32_t offset, const char* value) {
  const Touch write = begin(site, lane);
  const Zones zones = deferred_.zones_of(offset, offset + site.size);
  if (deferred_.has_any_in(zones)) enter_deferred_reads();
  deferred_.note_write(zones);
  const bool is_atomic = write.strength == Strength::kAtomic;
  shadow_.each_cell(offset, site.size, [&](Cell& cell, uint32_t at, uint32_t size) {
    uint32_t stored = 0;
    if (value) std::memcpy(&stored, value + (at - offset), size);
    const bool has_value = value && !is_atomic;
    if (has_value && cell.has_value && cell.writes && stored == cell.value) {
      return shadow_.supersede(cell.writes, write);
    }
    check_against(cell.writes, write, at);
    check_against(cell.reads, write, at);
    if (is_atomic) {
      shadow_.remove_if(cell.writes, is_strong);
    } else {
      shadow_.clear(cell.writes);
      shadow_.clear(cell.reads);
      cell.reading_warps = 0;
    }
    shadow_.push(cell.writes, write);
    cell.value = stored;
    cell.has_value = has_value;
  });
}

// Writes that are not atomic are listed together only if they stored the same, so to follow one is enough.
void Races::check_read(const Cell& cell, const Touch& read, uint32_t offset) {
  for (uint32_t lane : EachLane{read.group.lanes}) {
    uint32_t thread = read.group.thread(lane);
    const Touch* missed = nullptr;
    bool follows_one = false;
    shadow_.each_touch(cell.writes, [&](const Touch& write) {
      Lanes unordered = clocks_.unordered(write.group, write.time, thread);
      if (write.strength == Strength::kAtomic) {
        if (unordered) report(write, unordered, read, thread, offset);
      } else if (unordered == write.group.lanes) {
        missed = &write;
      } else {
        follows_one = true;
      }
    });
    if (missed && !follows_one) report(*missed, missed->group.lanes, read, thread, offset);
  }
}

void Races::check_against(TouchList list, const Touch& write, uint32_t offset) {
  uint32_t thread = write.group.thread(first_lane(write.group.lanes));
  shadow_.each_touch(list, [&](const Touch& earlier) {
    if (severity_of(earlier, write) == Severity::kNone) return;
    Lanes unordered = clocks_.unordered(earlier.group, earlier.time, thread);
    if (unordered) report(earlier, unordered, write, thread, offset);
  });
}

void Races::report(const Touch& earlier, Lanes culprits, const Touch& later, uint32_t thread,
                   uint32_t offset) {
  const Severity severity = severity_of(earlier, later);
  const Lanes own = lane_bit(thread % kWarpSize);
  if (severity == Severity::kNone || (reported_ & own)) return;
  if (severity == Severity::kError) reported_ |= own;

  const char* name = race_name(*earlier.site, *later.site);
  auto describe = [&](const Touch& touch, uint32_t by) {
    return Reporter::line(access_name(*touch.site) + " of " + counted(touch.site->size, "byte") + " by " +
                          reporter_.thread_name(by) + " at " + reporter_.place(*touch.site));
  };
  auto details = [&] {
    const Site& site = *later.site;
    std::string where =
        "in " + reporter_.block_name() + ", at byte " + std::to_string(offset) + " of shared memory";
    if (site.has_variable()) where += ", in " + variable_name(site);
    bool in_one_warp = earlier.group.warp == later.group.warp;
    return describe(earlier, earlier.group.thread(first_lane(culprits))) + describe(later, thread) +
           Reporter::line(where) +
           Reporter::line(in_one_warp ? "the threads are in one warp, and no __syncwarp() orders them"
                                      : "no __syncthreads() orders them, nor a fence and a flag");
  };
  reporter_.report(
      {severity, name, earlier.site, later.site},
      [name] { return std::string(name) + " race in shared memory"; }, details);
}

}  // namespace pobi::cpu::sanitizer
