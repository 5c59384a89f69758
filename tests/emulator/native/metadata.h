// A code object's metadata, which is MessagePack.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "field.h"

namespace emulator {

// A number, a text, a list or a map
struct Metadata {
  u64 number = 0;
  std::string text;
  std::vector<Metadata> items;
  std::vector<std::string> keys;  // of a map's items

  const Metadata* find(std::string_view key) const;
  const Metadata& operator[](std::string_view key) const;
};

Metadata read_metadata(std::string_view bytes);

}  // namespace emulator
