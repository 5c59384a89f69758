#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pobi::jit {

constexpr size_t kDigestSize = 32;

// BLAKE2b (RFC 7693) with a 32-byte result, as `digest` in pobi/jit/cache.py. It is written here because
// the libraries may depend on nothing but libc.
std::string digest(std::string_view data);

}  // namespace pobi::jit
