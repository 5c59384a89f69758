// Words the findings of one running block, and counts those that come again.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "core/commands.h"
#include "devices/cpu/sanitizer/findings.h"
#include "devices/cpu/sanitizer/launch_check.h"

namespace pobi::cpu::sanitizer {

// What tells findings apart within a kernel.
struct Topic {
  Severity severity;
  const char* problem;  // a literal
  const Site* site;
  const Site* other = nullptr;
};

class Reporter {
 public:
  explicit Reporter(LaunchCheck& check) : check(check) {}

  // The two functions are called only for a new topic. `details` gives whole lines, made with `line`.
  template <class Summary, class Details>
  void report(const Topic& topic, Summary summary, Details details) {
    Finding*& finding = known_[{topic.severity, topic.problem, topic.site, topic.other}];
    if (!finding) finding = &record(topic, summary(), details);
    finding->count.fetch_add(1, std::memory_order_relaxed);
  }

  static std::string line(const std::string& text) { return "  " + text + "\n"; }
  std::string place(const Site& site) const;
  std::string thread_name(uint32_t thread) const;
  std::string block_name() const;
  std::string culprit(uint32_t thread) const {
    return line("by " + thread_name(thread) + " of " + block_name());
  }

  LaunchCheck& check;
  Shape block{};

 private:
  std::string calls_to(const Site* site) const;
  Finding& record(const Topic& topic, const std::string& summary,
                  const std::function<std::string()>& details) const;

  std::map<std::tuple<Severity, const char*, const Site*, const Site*>, Finding*> known_;
};

}  // namespace pobi::cpu::sanitizer
