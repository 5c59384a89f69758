#include "devices/cpu/sanitizer/reporter.h"

#include "devices/cpu/image.h"

namespace pobi::cpu::sanitizer {
namespace {

std::string coordinates(const Shape& at) {
  return "(" + std::to_string(at[0]) + ", " + std::to_string(at[1]) + ", " + std::to_string(at[2]) + ")";
}

}  // namespace

std::string Reporter::thread_name(uint32_t thread) const {
  const uint32_t* shape = check.launch.block;
  return "thread " +
         coordinates({thread % shape[0], thread / shape[0] % shape[1], thread / shape[0] / shape[1]});
}

// The line itself is often in a library's header, so the kernel's own line comes with it.
std::string Reporter::place(const Site& site) const {
  const std::vector<std::string>& steps = check.table.places[site.place];
  return steps.size() == 1 ? steps.front() : steps.front() + " (from " + steps.back() + ")";
}

// Empty if `place` says it all.
std::string Reporter::calls_to(const Site* site) const {
  if (!site || check.table.places[site->place].size() <= 2) return "";
  std::string text;
  for (const std::string& step : check.table.places[site->place]) {
    text += line(text.empty() ? step + " was reached" : "  from " + step);
  }
  return text;
}

std::string Reporter::block_name() const { return "block " + coordinates(block); }

Finding& Reporter::record(const Topic& topic, const std::string& summary,
                          const std::function<std::string()>& details) const {
  std::string title = summary + " at " + place(*topic.site);
  const Site* other = topic.other && topic.other->place != topic.site->place ? topic.other : nullptr;
  if (other) title += " and " + place(*other);
  title += ", in kernel " + demangle(check.image.kernel);
  return record_finding(topic.severity, title, [&] {
    std::string text = details() + calls_to(topic.site) + calls_to(other);
    return check.table.has_source_lines ? text : text + line("build with -lineinfo to see source lines");
  });
}

}  // namespace pobi::cpu::sanitizer
