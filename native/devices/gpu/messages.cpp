#include "devices/gpu/messages.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/printf.h"

namespace pobi {
namespace {

constexpr size_t kWordSize = 8;

size_t aligned(size_t size, size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

// One printf, with its arguments packed again and its texts pointing into a copy of the record.
class Record final : public PrintfMemory {
 public:
  explicit Record(std::string_view bytes) : bytes_(bytes) {
    size_t position = std::strlen(bytes_.c_str()) + 1;
    while (position < bytes_.size()) position = take_argument(position);
  }

  std::string text() { return format_packed(bytes_.c_str(), arguments_.data(), this).text; }

  bool can_read(const char* bytes, size_t size) override {
    return static_cast<size_t>(bytes - arguments_.data()) + size <= arguments_.size();
  }

  bool can_read_text(const char* text, size_t) override {
    return std::find(texts_.begin(), texts_.end(), text) != texts_.end();
  }

 private:
  size_t take_argument(size_t position) {
    size_t size = static_cast<unsigned char>(bytes_[position++]);
    const char* content = bytes_.c_str() + position;
    if (size == 0) {
      texts_.push_back(content);
      pack(reinterpret_cast<const char*>(&content), sizeof content);
      return position + std::strlen(content) + 1;
    }
    if (position + size <= bytes_.size()) pack(content, size);
    return position + size + 1;
  }

  void pack(const char* content, size_t size) {
    arguments_.resize(aligned(arguments_.size(), size));
    arguments_.append(content, size);
  }

  const std::string bytes_;
  std::string arguments_;
  std::vector<const char*> texts_;
};

std::string triple(const uint64_t (&numbers)[3]) {
  auto number = [&](int axis) { return std::to_string(static_cast<uint32_t>(numbers[axis])); };
  return "[" + number(0) + "," + number(1) + "," + number(2) + "]";
}

}  // namespace

std::string format_records(std::string_view records) {
  std::string text;
  while (records.size() >= kWordSize) {
    uint64_t size;
    std::memcpy(&size, records.data(), kWordSize);
    if (size <= kWordSize || size > records.size()) break;
    text += Record(records.substr(kWordSize, size - kWordSize)).text();
    records.remove_prefix(std::min(aligned(size, kWordSize), records.size()));
  }
  return text;
}

std::string describe_assertion(const GpuAssertion& failed,
                               const std::function<std::string(uint64_t)>& text_at) {
  return text_at(failed.file) + ":" + std::to_string(static_cast<uint32_t>(failed.line)) + ": " +
         text_at(failed.function) + ": block: " + triple(failed.block) +
         ", thread: " + triple(failed.thread) + " Assertion `" + text_at(failed.message) + "` failed.\n";
}

}  // namespace pobi
