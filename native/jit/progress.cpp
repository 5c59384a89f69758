#include "jit/progress.h"

#include <cxxabi.h>

#include "jit/system.h"

namespace pobi::jit {
namespace {

constexpr int kQuietSeconds = 2;
constexpr size_t kLongestName = 60;

// A job in the background keeps quiet: writing could stop it.
bool is_watched() {
  if (!isatty(STDERR_FILENO)) return false;
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground <= 0 || foreground == getpgrp();
}

void show(const std::string& text) {
  if (!is_watched()) return;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

std::string readable_name(std::string name) {
  // Without the prefix, a kernel named "f" would be taken for the type float.
  if (name.rfind("_Z", 0) == 0) {
    if (char* demangled = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)) {
      name = demangled;
      std::free(demangled);
    }
  }
  return name.substr(0, kLongestName);
}

}  // namespace

Progress::Progress(std::string kernel, std::string origin)
    : kernel_(std::move(kernel)), origin_(std::move(origin)) {}

Progress::~Progress() {
  if (seconds_shown_ > 0) show(" " + std::to_string(elapsed_seconds()) + " s\n");
}

void Progress::update() {
  const int seconds = elapsed_seconds();
  if (seconds < kQuietSeconds || seconds == seconds_shown_ || !is_watched()) return;
  if (seconds_shown_ > 0) {
    show(".");
  } else if (!kernel_.empty()) {
    show("pobi: compiling " + readable_name(kernel_) + " ..");
  } else {
    show(origin_.empty() ? "pobi: starting the compiler .." : "pobi: reading " + origin_ + " ..");
  }
  seconds_shown_ = seconds;
}

int Progress::elapsed_seconds() const {
  return std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start_).count();
}

}  // namespace pobi::jit
