// The places where a kernel calls the sanitizer. pobi/ir/sanitizer/sites.py explains the fields.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pobi::cpu::sanitizer {

enum class Event : uint8_t {
  kLoad,
  kStore,
  kAtomic,
  kFence,
  kBarrier,
  kWarpOp,
  kSpin,
  kProgress,
  kExit,
  kMalloc,
  kFree,
  kPrintf,
  kString,
  kMatrixRow,
};

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kLocal, kConstant, kParam };
enum class Strength : uint8_t { kPlain, kVolatile, kAtomic };

struct Site {
  Event event;
  uint32_t ptx_line;
  uint32_t place;  // a position in SiteTable::places
  Space space;
  uint32_t size;
  Strength strength;
  bool releases;
  bool aligned;
  std::string variable;    // empty if the address has no known origin
  uint64_t variable_size;  // zero for dynamic shared memory

  bool has_variable() const { return !variable.empty(); }
};

struct SiteTable {
  // Reads what pobi/jit/sites.py wrote.
  explicit SiteTable(std::string_view bytes);

  uint32_t parameter_size;
  bool has_source_lines;
  std::vector<std::vector<std::string>> places;  // each is a line, and then the calls that led to it
  std::vector<Site> sites;
};

// "read", "volatile write", "atomic update" and so on.
std::string access_name(const Site& site);

// The site's variable as its author wrote it, in quotes.
std::string variable_name(const Site& site);

}  // namespace pobi::cpu::sanitizer
