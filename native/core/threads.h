// Starting our own threads, and waiting for each other cheaply.
#pragma once

#include <sched.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>

namespace pobi {

// Starts a detached thread fit for kernels: it has a large stack, an alternate signal stack, the default
// floating-point environment and the process's first affinity, and takes no asynchronous signals.
// Returns false if the system has no thread to give.
bool start_thread(const char* name, std::function<void()> body);

// How many cores the process could use when it first called CUDA.
unsigned available_cores();

inline uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Polls for a short while, and returns whether `ready` came true. Waking a sleeping thread takes far longer
// than a small kernel, so every wait starts here. It soon offers the core to whoever else wants it.
template <class Predicate>
bool spin_until(Predicate ready) {
  constexpr uint64_t kSelfishNs = 3'000;
  constexpr uint64_t kLimitNs = 100'000;
  if (ready()) return true;
  uint64_t start = now_ns();
  while (!ready()) {
    uint64_t elapsed = now_ns() - start;
    if (elapsed > kLimitNs) return false;
    if (elapsed > kSelfishNs) {
      sched_yield();
    } else {
      relax_processor();
    }
  }
  return true;
}

// For locks that are held very briefly, where std::mutex alone would go to sleep at the first contention.
class SpinningLock : public std::unique_lock<std::mutex> {
 public:
  explicit SpinningLock(std::mutex& mutex) : unique_lock(mutex, std::defer_lock) { lock(); }

  void lock() {
    if (!spin_until([this] { return try_lock(); })) unique_lock::lock();
  }
};

}  // namespace pobi
