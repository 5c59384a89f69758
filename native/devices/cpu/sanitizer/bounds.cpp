#include "devices/cpu/sanitizer/bounds.h"

#include <algorithm>
#include <cstring>

#include "core/virtual_memory.h"
#include "devices/cpu/image.h"
#include "devices/cpu/sanitizer/guarded_memory.h"

namespace pobi::cpu::sanitizer {
namespace {

// A generic address this close to an area is taken for an overrun of it.
constexpr uint64_t kNearness = 64 << 10;

uint64_t number(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// The largest power of two that divides the size.
uint64_t alignment_of(uint64_t size) { return size & -size; }

// The usual case: all lanes are good, and in one range that they share.
bool holds_all(const Range& range, const Site& site, Lanes lanes, const uint64_t* addresses) {
  if (range.space == Space::kLocal || (site.event != Event::kLoad && !range.writable)) return false;
  uint64_t farthest = 0;
  uint64_t all_bits = 0;
  for (uint32_t lane : EachLane{lanes}) {
    farthest = std::max(farthest, addresses[lane] - range.start);
    all_bits |= addresses[lane];
  }
  return range.holds(range.start + farthest, site.size) && !(all_bits & (alignment_of(site.size) - 1));
}

// The areas lie among the host's other memory, so being near one is often chance.
bool may_have_left_area(const Site& site, uint64_t address) {
  if (site.space != Space::kGeneric || nearest_block(address)) return false;
  return !has_unmapped_part(reinterpret_cast<void*>(address), 1);
}

std::string space_name(Space space) {
  switch (space) {
    case Space::kShared: return "shared memory";
    case Space::kLocal: return "local memory";
    case Space::kConstant: return "constant memory";
    case Space::kParam: return "parameter space";
    default: return "global memory";
  }
}

std::string owner_name(const Site& site, Space space) {
  // Compilers gather a function's arrays in one variable, whose name would tell the reader nothing.
  if (space == Space::kLocal)
    return site.has_variable() ? "the function's local memory" : "the thread's local memory";
  if (site.has_variable()) return site.variable_size ? variable_name(site) : "dynamic shared memory";
  switch (space) {
    case Space::kShared: return "the block's shared memory";
    case Space::kConstant: return "the module's constant memory";
    case Space::kParam: return "the kernel's parameters";
    default: return "an allocation";
  }
}

}  // namespace

void Bounds::start(const KernelWorkspace& workspace) {
  shared_ = {number(workspace.shared), reporter_.check.shared_size, Space::kShared};
  local_start_ = number(workspace.local);
}

Bounds::Verdict Bounds::check(const Site& site, Group group, uint64_t* addresses, const uint64_t* variables) {
  const uint32_t first = first_lane(group.lanes);
  const Range range = range_for(site, group.thread(first), addresses[first], variables[first]);
  if (!holds_all(range, site, group.lanes, addresses)) return check_each(site, group, addresses, variables);
  return {range.space == Space::kGlobal ? group.lanes : 0, range.space == Space::kShared ? group.lanes : 0};
}

Bounds::Verdict Bounds::check_each(const Site& site, Group group, uint64_t* addresses,
                                   const uint64_t* variables) {
  const bool writes = site.event != Event::kLoad;
  const uint64_t size = site.size;
  const uint64_t low_bits = alignment_of(size) - 1;
  Verdict verdict;
  Range range;
  for (uint32_t lane : EachLane{group.lanes}) {
    uint64_t address = addresses[lane];
    bool inside = range.space != Space::kLocal && range.holds(address, size);
    if (!inside) {
      range = range_for(site, group.thread(lane), address, variables[lane]);
      inside = range.holds(address, size);
    }
    if (inside && !(address & low_bits) && (range.writable || !writes)) {
      if (range.space == Space::kGlobal) verdict.global |= lane_bit(lane);
      if (range.space == Space::kShared) verdict.shared |= lane_bit(lane);
    } else {
      reject({site, group.thread(lane), address, size}, range);
      addresses[lane] = number(writes ? sink_ : zeros_);
    }
  }
  return verdict;
}

void Bounds::check_alignment(const Site& site, uint32_t thread, uint64_t address) {
  if (address % site.size != 0)
    reject({site, thread, address, site.size}, range_for(site, thread, address, 0));
}

bool Bounds::check_bytes(const Site& site, uint32_t thread, uint64_t address, uint64_t size) {
  Range range = range_for(site, thread, address, 0);
  if (range.holds(address, size)) return true;
  reject({site, thread, address, size}, range);
  return false;
}

bool Bounds::check_text(const Site& site, uint32_t thread, uint64_t address, uint64_t limit) {
  if (limit == 0) return true;
  if (!check_bytes(site, thread, address, 1)) return false;
  Range range = range_for(site, thread, address, 0);
  uint64_t room = range.start + range.size - address;
  if (limit <= room || std::memchr(reinterpret_cast<const char*>(address), 0, room)) return true;
  reject({site, thread, address, room + 1}, range);
  return false;
}

Range Bounds::all_local() const {
  const LaunchCheck& check = reporter_.check;
  return {local_start_, uint64_t{check.block_threads} * check.launch.local_size, Space::kLocal};
}

Range Bounds::range_for(const Site& site, uint32_t thread, uint64_t address, uint64_t variable) {
  const KernelLaunch& launch = reporter_.check.launch;
  if (site.has_variable()) {
    uint64_t size = site.variable_size ? site.variable_size : launch.dynamic_shared_size;
    return {variable, size, site.space, site.space != Space::kConstant};
  }
  if (site.space == Space::kGeneric) {
    for (Space space : {Space::kShared, Space::kLocal, Space::kParam}) {
      if (Range range = area(space, thread); range.holds(address)) return range;
    }
  } else if (site.space != Space::kGlobal) {
    return area(site.space, thread);
  }
  return remembered_global_range(site, address);
}

Range Bounds::area(Space space, uint32_t thread) const {
  const KernelLaunch& launch = reporter_.check.launch;
  switch (space) {
    case Space::kShared: return shared_;
    case Space::kLocal:
      return {local_start_ + uint64_t{thread} * launch.local_size, launch.local_size, space};
    case Space::kConstant: return {number(launch.constants), launch.constants_size, space, false};
    default: return {number(launch.params), reporter_.check.table.parameter_size, space, false};
  }
}

Range Bounds::remembered_global_range(const Site& site, uint64_t address) {
  const LaunchCheck& check = reporter_.check;
  Remembered& last = remembered_[(&site - check.table.sites.data()) % remembered_.size()];
  uint64_t frees = free_count();
  if (last.free_count == frees && last.range.holds(address)) return last.range;
  Range workspace{number(check.launch.grid_workspace),
                  check.launch.grid_workspace ? sizeof(GridWorkspace) : 0};
  last = {workspace.holds(address) ? workspace : global_range(address), frees};
  return last.range;
}

// Another thread's local memory counts as an overrun of this one's.
Range Bounds::nearby_area(uint32_t thread, uint64_t address) const {
  Range nearest;
  uint64_t least = kNearness;
  for (Range range : {shared_, all_local(), area(Space::kParam, thread)}) {
    uint64_t distance = GuardedBlock{range.start, range.size, Owner::kHost, false}.distance(address);
    if (range.size == 0 || distance >= least) continue;
    nearest = area(range.space, thread);
    least = distance;
  }
  return nearest;
}

// `range` is where the access should have been, or empty if that is not known.
void Bounds::reject(const Access& access, Range range) {
  const uint64_t address = access.address;
  const bool inside = range.holds(address, access.size);
  if (range.space == Space::kGlobal && !inside && !access.site.has_variable()) {
    range = range.size == 0 && may_have_left_area(access.site, address) ? nearby_area(access.thread, address)
                                                                        : Range{};
    if (range.size == 0) {
      return report(access, Space::kGlobal, diagnose_global(address, access.size), Status::kIllegalAddress);
    }
  }
  auto position = [&] {
    return range.relation(address, access.size) + owner_name(access.site, range.space) + " (" +
           counted(range.size, "byte") + ")";
  };
  if (!inside) return report(access, range.space, {kOutOfBounds, position}, Status::kIllegalAddress);
  if (address % alignment_of(access.size) == 0) {
    auto read_only = [&] { return position() + ", which is read-only"; };
    return report(access, range.space, {"forbidden", read_only}, Status::kIllegalAddress);
  }
  auto misaligned = [&] {
    return position() + ", and is no multiple of " + std::to_string(alignment_of(access.size));
  };
  report(access, range.space, {"misaligned", misaligned}, Status::kMisalignedAddress);
}

void Bounds::report(const Access& access, Space space, const Diagnosis& diagnosis, Status status) {
  reporter_.check.fault(status);
  auto summary = [&] {
    return std::string(diagnosis.problem) + " " + access_name(access.site) + " of " +
           counted(access.size, "byte") + " in " + space_name(space);
  };
  reporter_.report({Severity::kError, diagnosis.problem, &access.site}, summary, [&] {
    std::string shown = space == Space::kGlobal ? hexadecimal(access.address) + " " : "";
    return reporter_.culprit(access.thread) +
           Reporter::line("the address " + shown + diagnosis.explanation());
  });
}

}  // namespace pobi::cpu::sanitizer
