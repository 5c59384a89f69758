// Names kernels for Linux's `perf`, which reads the names of generated code from /tmp/perf-PID.map.
#pragma once

#include <cstddef>
#include <string>

namespace pobi::cpu {

// Does nothing unless POBI_PERF_MAP is 1.
void add_to_perf_map(const void* code, size_t size, const std::string& kernel, const char* remark);

}  // namespace pobi::cpu
