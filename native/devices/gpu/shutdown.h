// Vendors' runtimes take themselves apart as the process exits, and the program's destructors may run later.
#pragma once

#include <atomic>
#include <cstdlib>

#include "core/platform.h"
#include "core/status.h"

namespace pobi::gpu {

inline std::atomic<bool> process_is_exiting{false};

// Call it after opening a runtime, so that it runs before the runtime's own handlers.
inline void watch_for_exit() {
  std::atexit([] { process_is_exiting = true; });
}

inline bool drivers_are_alive() { return !process_is_exiting && !in_forked_child(); }
inline void require_drivers() { require(drivers_are_alive(), Status::kDeinitialized); }

}  // namespace pobi::gpu
