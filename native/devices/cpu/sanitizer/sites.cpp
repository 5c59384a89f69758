#include "devices/cpu/sanitizer/sites.h"

#include "core/status.h"
#include "jit/wire.h"

namespace pobi::cpu::sanitizer {
namespace {

Site read_site(jit::Reader& reader) {
  Site site;
  site.event = static_cast<Event>(reader.u32());
  site.ptx_line = reader.u32();
  site.place = reader.u32();
  site.space = static_cast<Space>(reader.u32());
  site.size = reader.u32();
  site.strength = static_cast<Strength>(reader.u32());
  site.releases = reader.u32();
  site.aligned = reader.u32();
  site.variable = reader.blob();
  site.variable_size = reader.u64();
  return site;
}

}  // namespace

SiteTable::SiteTable(std::string_view bytes) {
  jit::Reader reader(bytes);
  parameter_size = reader.u32();
  has_source_lines = reader.u32();
  for (uint32_t count = reader.u32(); count > 0; --count) places.push_back(reader.list());
  for (uint32_t count = reader.u32(); count > 0; --count) sites.push_back(read_site(reader));
}

std::string access_name(const Site& site) {
  if (site.event == Event::kAtomic) return "atomic update";
  if (site.event == Event::kMatrixRow) return "matrix row";
  std::string name = site.event == Event::kStore ? "write" : "read";
  return site.strength == Strength::kVolatile ? "volatile " + name : name;
}

std::string variable_name(const Site& site) {
  std::string name = demangle(site.variable);
  // One that is declared in a function has the function's whole signature before it.
  size_t scope_end = name.rfind(")::");
  return "`" + (scope_end == name.npos ? name : name.substr(scope_end + 3)) + "`";
}

}  // namespace pobi::cpu::sanitizer
