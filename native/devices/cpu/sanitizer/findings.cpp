#include "devices/cpu/sanitizer/findings.h"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "core/immortal.h"
#include "core/platform.h"
#include "core/stream.h"
#include "core/threads.h"

namespace pobi::cpu::sanitizer {
namespace {

constexpr int kErrorExitStatus = 66;
constexpr size_t kMostShown = 100;

// A kernel that is still running at exit may be one that never ends.
constexpr uint64_t kExitPatienceNs = 10'000'000'000;

struct Log {
  std::mutex mutex;
  std::deque<Finding> findings;
  std::unordered_map<std::string, Finding*> by_title;
  bool exit_is_watched = false;
};

const char* label(Severity severity) { return severity == Severity::kError ? "error" : "warning"; }

void await_queued_work() {
  uint64_t deadline = now_ns() + kExitPatienceNs;
  for (const Point& end : outstanding_work(nullptr)) {
    while (!end.reached() && now_ns() < deadline) usleep(100);
  }
}

// Returns the number of errors.
size_t print_summary() {
  Log& log = immortal<Log>();
  std::lock_guard lock(log.mutex);
  log.exit_is_watched = false;
  if (log.findings.empty()) return 0;
  size_t errors = std::count_if(log.findings.begin(), log.findings.end(),
                                [](const Finding& finding) { return finding.severity == Severity::kError; });
  std::string text = "pobi: the sanitizer found " + counted(errors, "error") + " and " +
                     counted(log.findings.size() - errors, "warning") + "\n";
  for (size_t index = 0; index < std::min(log.findings.size(), kMostShown); ++index) {
    const Finding& finding = log.findings[index];
    text += std::string("  ") + label(finding.severity) + ", " + counted(finding.count, "time") + ": " +
            finding.title + "\n";
  }
  if (log.findings.size() > kMostShown) text += "  and more, which are not shown\n";
  std::fputs(text.c_str(), stderr);
  return errors;
}

void finish(int status, void*) {
  if (in_forked_child()) return;
  await_queued_work();
  // glibc lets a handler call exit again: the other handlers still run, and the last status counts.
  if (print_summary() > 0 && (status & 0xff) == 0) std::exit(kErrorExitStatus);
}

}  // namespace

Finding& record_finding(Severity severity, const std::string& title,
                        const std::function<std::string()>& details) {
  summarize_at_exit();  // again, if this comes from a kernel that a later exit handler launched
  Log& log = immortal<Log>();
  std::lock_guard lock(log.mutex);
  Finding*& known = log.by_title[label(severity) + title];
  if (known) return *known;
  known = &log.findings.emplace_back();
  known->severity = severity;
  known->title = title;
  if (log.findings.size() <= kMostShown) {
    std::fprintf(stderr, "pobi: %s: %s\n%s", label(severity), title.c_str(), details().c_str());
  }
  return *known;
}

void summarize_at_exit() {
  Log& log = immortal<Log>();
  std::lock_guard lock(log.mutex);
  if (!log.exit_is_watched) log.exit_is_watched = on_exit(finish, nullptr) == 0;
}

std::string counted(uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string hexadecimal(uint64_t number) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%" PRIx64, number);
  return text;
}

}  // namespace pobi::cpu::sanitizer
