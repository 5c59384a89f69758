// Those who have asked to hear pobi's messages, through cuLogsRegisterCallback.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace pobi {

using LogListener = std::function<void(std::string message)>;

// Returns a number for it, which is never 0.
uintptr_t add_log_listener(LogListener listener);
bool remove_log_listener(uintptr_t number);

void tell_log_listeners(const std::string& message);

}  // namespace pobi
