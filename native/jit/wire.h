// The encoding of messages and cache payloads. `pobi/jit/wire.py` is the other side.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "jit/client.h"

namespace pobi::jit {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");

template <typename Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Plain>
Plain load_unaligned(const char* address) {
  Plain value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

class Writer {
 public:
  Writer& u32(uint32_t number) { return raw(bytes_of(number)); }
  Writer& u64(uint64_t number) { return raw(bytes_of(number)); }
  Writer& blob(std::string_view data) { return u64(data.size()).raw(data); }
  Writer& list(const std::vector<std::string>& items) {
    u32(items.size());
    for (const std::string& item : items) blob(item);
    return *this;
  }
  Writer& raw(std::string_view data) {
    bytes_ += data;
    return *this;
  }
  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view data) : rest_(data) {}
  uint32_t u32() { return load_unaligned<uint32_t>(take(sizeof(uint32_t)).data()); }
  uint64_t u64() { return load_unaligned<uint64_t>(take(sizeof(uint64_t)).data()); }
  std::string_view blob() { return take(u64()); }
  std::vector<std::string> list() {
    std::vector<std::string> items;
    for (uint32_t count = u32(); count > 0; --count) items.emplace_back(blob());
    return items;
  }

 private:
  std::string_view take(uint64_t size) {
    if (size > rest_.size()) {
      throw Error(ErrorKind::kCompilerUnavailable, "the compiler's answer makes no sense. Reinstall pobi.");
    }
    std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace pobi::jit
