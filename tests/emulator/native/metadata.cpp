#include "metadata.h"

namespace emulator {
namespace {

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  Metadata value() {
    const unsigned tag = number(1);
    if (tag < 0x80) return of_number(tag);
    if (tag < 0x90) return map(tag - 0x80);
    if (tag < 0xa0) return list(tag - 0x90);
    if (tag < 0xc0) return text(tag - 0xa0);
    if (tag == 0xc2 || tag == 0xc3) return of_number(tag - 0xc2);
    if (tag >= 0xcc && tag <= 0xcf) return of_number(number(1 << (tag - 0xcc)));
    if (tag >= 0xd9 && tag <= 0xdb) return text(number(1 << (tag - 0xd9)));
    if (tag == 0xdc || tag == 0xdd) return list(number(2 << (tag - 0xdc)));
    if (tag == 0xde || tag == 0xdf) return map(number(2 << (tag - 0xde)));
    fail("the metadata has a value of type %#x", tag);
  }

 private:
  std::string_view take(u64 size) {
    if (size > rest_.size()) fail("the metadata is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  u64 number(unsigned size) {
    u64 result = 0;
    for (const u8 byte : take(size)) result = result << 8 | byte;
    return result;
  }

  static Metadata of_number(u64 number) {
    Metadata result;
    result.number = number;
    return result;
  }

  Metadata text(u64 size) {
    Metadata result;
    result.text = take(size);
    return result;
  }

  Metadata list(u64 count) {
    Metadata result;
    while (count--) result.items.push_back(value());
    return result;
  }

  Metadata map(u64 count) {
    Metadata result;
    while (count--) {
      result.keys.push_back(value().text);
      result.items.push_back(value());
    }
    return result;
  }

  std::string_view rest_;
};

}  // namespace

const Metadata* Metadata::find(std::string_view key) const {
  for (size_t index = 0; index < keys.size(); ++index) {
    if (keys[index] == key) return &items[index];
  }
  return nullptr;
}

const Metadata& Metadata::operator[](std::string_view key) const {
  const Metadata* item = find(key);
  if (!item) fail("the metadata has no %s", std::string(key).c_str());
  return *item;
}

Metadata read_metadata(std::string_view bytes) { return Reader(bytes).value(); }

}  // namespace emulator
