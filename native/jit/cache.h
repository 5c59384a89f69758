// Reads the cache. `pobi/jit/cache.py` writes it and describes its format.
#pragma once

#include <optional>
#include <string>

namespace pobi::jit {

// An absolute path, or empty if there is nowhere to cache.
const std::string& cache_root();

// Nothing if the entry is absent, damaged, or not this user's alone.
std::optional<std::string> read_cache(const std::string& key);

}  // namespace pobi::jit
