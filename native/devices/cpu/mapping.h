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

  explicit Mapping(size_t size) : size_(size) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, Status::kOutOfMemory);
    data_ = static_cast<char*>(start);
  }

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
