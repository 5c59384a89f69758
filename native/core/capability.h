// The compute capability that programs are told. Host code chooses kernels, launch shapes and buffer sizes by
// it, and counts on the device code not being for a newer GPU.
#pragma once

#include <cstdint>

namespace pobi {

// POBI_CAPABILITY, or else the lowest from 8.0 on that suits most of the program's modules: 80 for 8.0.
uint32_t chosen_capability();

// The program's modules are those that it has registered so far. Nothing is read here.
void count_module(const void* image);
void discount_module(const void* image);

}  // namespace pobi
