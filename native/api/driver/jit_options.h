#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

#include "api/face.h"

namespace pobi::driver {

// Of the options of NVIDIA's assembler and linker, only the logs mean anything here.
class JitOptions {
 public:
  // `values` must outlive this object: results are written there.
  JitOptions(unsigned count, const CUjit_option* options, void** values) {
    require(count == 0 || (options && values));
    auto find = [&](CUjit_option option) {
      const CUjit_option* found = std::find(options, options + count, option);
      return found == options + count ? nullptr : values + (found - options);
    };
    info_ = Log(find(CU_JIT_INFO_LOG_BUFFER), find(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES));
    errors_ = Log(find(CU_JIT_ERROR_LOG_BUFFER), find(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
    wall_time_ = find(CU_JIT_WALL_TIME);
  }

  template <class Work>
  void log(Work work) {
    info_.write("");
    const auto start = std::chrono::steady_clock::now();
    try {
      work();
    } catch (const std::exception& error) {
      errors_.write(error.what());
      throw;
    }
    errors_.write("");
    milliseconds_ +=
        std::chrono::duration<float, std::milli>(std::chrono::steady_clock::now() - start).count();
    if (wall_time_) std::memcpy(wall_time_, &milliseconds_, sizeof milliseconds_);
  }

 private:
  // The size is passed in place of a pointer, and comes back as the number of bytes written.
  class Log {
   public:
    Log() = default;
    Log(void** buffer, void** size) {
      if (!buffer || !*buffer || !size) return;
      buffer_ = static_cast<char*>(*buffer);
      capacity_ = static_cast<unsigned>(reinterpret_cast<uintptr_t>(*size));
      size_ = size;
    }

    void write(const char* text) const {
      if (capacity_ == 0) return;
      std::snprintf(buffer_, capacity_, "%s", text);
      *size_ = reinterpret_cast<void*>(std::strlen(buffer_));
    }

   private:
    char* buffer_ = nullptr;
    size_t capacity_ = 0;
    void** size_ = nullptr;
  };

  Log info_;
  Log errors_;
  void** wall_time_;
  float milliseconds_ = 0;
};

}  // namespace pobi::driver
