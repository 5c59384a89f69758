#include "core/printf.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace pobi {
namespace {

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != letters.npos; }

class Formatter {
 public:
  Formatter(const char* format, const char* arguments, PrintfMemory* memory)
      : cursor_(format), arguments_(arguments), memory_(memory) {}

  Formatted run() {
    while (*cursor_) {
      if (*cursor_ != '%') {
        result_.text += *cursor_++;
      } else if (cursor_[1] == '%') {
        result_.text += '%';
        cursor_ += 2;
      } else {
        convert();
      }
    }
    return std::move(result_);
  }

 private:
  template <class T>
  T next_argument() {
    T value{};
    offset_ = (offset_ + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    bool is_readable = arguments_ && (!memory_ || memory_->can_read(arguments_ + offset_, sizeof(T)));
    if (is_readable) std::memcpy(&value, arguments_ + offset_, sizeof(T));
    offset_ += sizeof(T);
    ++result_.argument_count;
    return value;
  }

  std::string take(const char* letters) {
    std::string taken(cursor_, std::strspn(cursor_, letters));
    cursor_ += taken.size();
    return taken;
  }

  std::string take_number() {
    if (*cursor_ != '*') return take("0123456789");
    ++cursor_;
    return std::to_string(next_argument<int>());
  }

  std::string take_precision() {
    if (*cursor_ != '.') return "";
    ++cursor_;
    std::string digits = take_number();
    return digits[0] == '-' ? "" : "." + digits;  // C ignores a negative precision
  }

  template <class T>
  void append(const std::string& specification, T value) {
    int size = std::snprintf(nullptr, 0, specification.c_str(), value);
    if (size <= 0) return;
    size_t start = result_.text.size();
    result_.text.resize(start + size);
    std::snprintf(&result_.text[start], size + 1, specification.c_str(), value);
  }

  void append_integer(const std::string& prefix, const std::string& length, char letter) {
    if (length.empty() || length == "h" || length == "hh") {
      append(prefix + length + letter, next_argument<int>());
    } else {
      append(prefix + "ll" + letter, next_argument<long long>());
    }
  }

  void convert() {
    const char* start = cursor_++;
    std::string prefix = "%" + take("#0- +");
    prefix += take_number();
    std::string precision = take_precision();
    prefix += precision;
    std::string length = take("hlLzjt");
    char letter = *cursor_;
    if (letter) ++cursor_;

    if (is_one_of(letter, "diouxX")) {
      append_integer(prefix, length, letter);
    } else if (is_one_of(letter, "aAeEfFgG")) {
      append(prefix + letter, next_argument<double>());
    } else if (letter == 'c') {
      append(prefix + letter, next_argument<int>());
    } else if (letter == 'p') {
      append(prefix + letter, next_argument<void*>());
    } else if (letter == 's') {
      const char* text = next_argument<const char*>();
      size_t limit = precision.empty() ? SIZE_MAX : std::strtoull(precision.c_str() + 1, nullptr, 10);
      if (text && memory_ && !memory_->can_read_text(text, limit)) text = "";
      append(prefix + letter, text ? text : "(null)");
    } else {
      result_.text.append(start, cursor_);
    }
  }

  const char* cursor_;
  const char* arguments_;
  PrintfMemory* memory_;
  size_t offset_ = 0;
  Formatted result_;
};

}  // namespace

Formatted format_packed(const char* format, const char* arguments, PrintfMemory* memory) {
  return Formatter(format, arguments, memory).run();
}

}  // namespace pobi
