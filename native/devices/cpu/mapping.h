#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <utility>

#include "core/status.h"

namespace pobi::cpu {

constexpr size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Zeroed, writable pages straight from the system.
class Mapping {
 public:
  Mapping() = default;

  explicit Mapping(size_t size, void* hint = nullptr);

  // Far from the host's memory and from other such mappings, so that a kernel's wild index faults.
  static Mapping apart(size_t size);

  Mapping(Mapping&& other) noexcept { *this = std::move(other); }

  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }

  ~Mapping() {
    if (data_) munmap(data_, size_);
  }

  char* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace pobi::cpu
