// What `pobi devices` and `pobi doctor` call (pobi/devices/listing.py). This function is private to pobi.
#pragma once

#include <cstddef>

#include "api/call.h"

namespace pobi {

// Loads the runtime for a kind of device, and hands over what it found, encoded as jit/wire.h does.
POBI_EXPORT void pobi_list_devices(const char* kind, void (*on_answer)(const char* bytes, size_t size));

}  // namespace pobi
