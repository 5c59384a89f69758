// Waiting for something that cannot wake us, such as a store by a kernel or by another process.
#pragma once

#include <unistd.h>

#include <algorithm>

#include "core/threads.h"

namespace pobi {

template <class Predicate>
void poll_until(Predicate ready) {
  constexpr unsigned kLongestPauseUs = 500;
  if (spin_until(ready)) return;
  for (unsigned pause = 20; !ready(); pause = std::min(2 * pause, kLongestPauseUs)) usleep(pause);
}

}  // namespace pobi
