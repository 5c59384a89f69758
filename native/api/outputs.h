// How NVRTC and nvJitLink hand over a result: one call for its size, and one that fills the caller's buffer.
#pragma once

#include <cstring>
#include <string>

#include "core/status.h"

namespace pobi {

// Text includes its final zero.
inline size_t text_size(const std::string& text) { return text.size() + 1; }
inline void copy_text(char* buffer, const std::string& text) {
  std::memcpy(buffer, text.c_str(), text_size(text));
}

// Callers that were told a size of zero may have no buffer.
inline void copy_image(void* buffer, const std::string& image) {
  require(buffer || image.empty());
  image.copy(static_cast<char*>(buffer), image.size());
}

}  // namespace pobi
