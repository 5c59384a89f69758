// What Linux says about this machine, within the limits set for this process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace pobi::cpu {

std::string processor_name();

// POBI_THREADS, or else the cores that the affinity mask and the control group allow.
uint32_t thread_count();

// POBI_CPU_DEVICES, or else one.
uint32_t device_count();

size_t total_memory();
size_t available_memory();
size_t cache_size();

}  // namespace pobi::cpu
