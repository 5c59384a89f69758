#pragma once

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/status.h"

namespace pobi {

// Owns a file descriptor, or the -1 of a call that failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Passes on the result of a system call that makes a descriptor, unless it failed.
inline int require_descriptor(int descriptor) {
  if (descriptor < 0 && errno == EMFILE) {
    throw Error(Status::kOutOfMemory,
                "mapped and shared memory needs file descriptors, and none is left; raise `ulimit -n`");
  }
  require(descriptor >= 0, Status::kOperatingSystem);
  return descriptor;
}

}  // namespace pobi
