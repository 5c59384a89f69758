// ROCm's libraries. One from anywhere but the HIP runtime's folder might bring a second runtime, which would
// not know our streams.
#pragma once

#include <dlfcn.h>

#include <string>

#include "core/status.h"
#include "devices/hip/api.h"

namespace pobi::hip {

// With its final slash.
inline std::string runtime_folder() {
  Dl_info place{};
  dladdr(reinterpret_cast<void*>(api().hipInit.function), &place);
  const std::string path = place.dli_fname ? place.dli_fname : "";
  return path.substr(0, path.rfind('/') + 1);
}

// `Library` is made from a handle, and looks up its entries. Null if it is not installed, or lacks one.
template <class Library>
const Library* open_companion(std::initializer_list<const char*> names) try {
  for (const char* name : names) {
    if (void* opened = dlopen((runtime_folder() + name).c_str(), RTLD_NOW | RTLD_LOCAL)) {
      return new Library{opened};
    }
  }
  return nullptr;
} catch (const Error&) {
  return nullptr;
}

template <class Signature, class... Arguments>
void call_companion(const Entry<Signature>& entry, Arguments... arguments) {
  const int status = entry(arguments...);
  if (status == 0) return;
  throw Error(Status::kLaunchFailed,
              std::string(entry.name) + " failed (status " + std::to_string(status) + ")");
}

}  // namespace pobi::hip
