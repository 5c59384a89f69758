#include "core/log.h"

#include <map>
#include <mutex>

#include "core/immortal.h"

namespace pobi {
namespace {

struct Listeners {
  std::recursive_mutex mutex;  // held while they listen, so that none is called once it has been removed
  std::map<uintptr_t, LogListener> by_number;
  uintptr_t last_number = 0;
};

}  // namespace

uintptr_t add_log_listener(LogListener listener) {
  Listeners& listeners = immortal<Listeners>();
  std::lock_guard lock(listeners.mutex);
  listeners.by_number[++listeners.last_number] = std::move(listener);
  return listeners.last_number;
}

bool remove_log_listener(uintptr_t number) {
  Listeners& listeners = immortal<Listeners>();
  std::lock_guard lock(listeners.mutex);
  return listeners.by_number.erase(number) == 1;
}

void tell_log_listeners(const std::string& message) {
  Listeners& listeners = immortal<Listeners>();
  std::lock_guard lock(listeners.mutex);
  const auto present = listeners.by_number;  // one may remove itself
  for (const auto& [number, listener] : present) listener(message);
}

}  // namespace pobi
