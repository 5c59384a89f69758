// Small wrappers of the operating system's interfaces.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

namespace pobi::jit {

// Empty when the variable is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

inline std::string describe_errno(int number) { return std::generic_category().message(number); }

inline std::string absolute_path(const std::string& path) {
  if (path.empty() || path[0] == '/') return path;
  char* folder = getcwd(nullptr, 0);
  if (!folder) return "";
  std::string result = std::string(folder) + "/" + path;
  std::free(folder);
  return result;
}

// Owns a file descriptor. It never keeps 0, 1 or 2: a host that has closed its standard streams would
// go on to read from it or write into it.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {
    if (number >= 0 && number <= STDERR_FILENO) {
      number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
      close(number);
    }
  }
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// False if the file ends first or cannot be read.
inline bool read_exactly(int descriptor, char* buffer, size_t size) {
  while (size > 0) {
    ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer, size));
    if (count <= 0) return false;
    buffer += count;
    size -= count;
  }
  return true;
}

}  // namespace pobi::jit
