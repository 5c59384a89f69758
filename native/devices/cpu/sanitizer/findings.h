// All that the sanitizer has found in this process. It decides the summary and the exit status.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

namespace pobi::cpu::sanitizer {

enum class Severity { kNone, kWarning, kError };

struct Finding {
  Severity severity;
  std::string title;
  std::atomic<uint64_t> count{0};
};

// The finding with this title, which lasts for ever. A new one is printed at once, with its details.
Finding& record_finding(Severity severity, const std::string& title,
                        const std::function<std::string()>& details);

// At exit: lets queued kernels finish, prints the summary, and makes the status nonzero after an error.
void summarize_at_exit();

// "1 byte", "2 bytes".
std::string counted(uint64_t count, const std::string& noun);
std::string hexadecimal(uint64_t number);

}  // namespace pobi::cpu::sanitizer
