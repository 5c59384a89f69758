#pragma once

namespace pobi {

// The one T of the process. It is never destroyed, because our threads and the host's exit handlers go on
// using the core while static destructors run.
template <class T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace pobi
