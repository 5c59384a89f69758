// Turns what kernels left in GpuMessages into text.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/gpu_abi.h"

namespace pobi {

// `records` is a copy of the part of the buffer that was used. A kernel may have spoilt it.
std::string format_records(std::string_view records);

// `text_at` reads a text from device memory, and gives an empty one for a wild address.
std::string describe_assertion(const GpuAssertion& failed,
                               const std::function<std::string(uint64_t)>& text_at);

}  // namespace pobi
