#pragma once

#include <chrono>
#include <string>

namespace pobi::jit {

// Shows on a terminal that a slow compile is alive, and shows nothing anywhere else. It only appends to
// its line, so that it cannot erase what the program wrote.
class Progress {
 public:
  Progress(std::string kernel, std::string origin);
  Progress(const Progress&) = delete;
  ~Progress();

  // Call it a few times a second.
  void update();

 private:
  int elapsed_seconds() const;

  const std::string kernel_;  // empty for work on a whole module
  const std::string origin_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int seconds_shown_ = 0;
};

}  // namespace pobi::jit
