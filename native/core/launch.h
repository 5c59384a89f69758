// Turns a call to launch a kernel into a command, and answers what a kernel may be launched with.
#pragma once

#include <memory>
#include <string>

#include "core/commands.h"
#include "core/module.h"

namespace pobi {

// `arguments` holds a pointer to each parameter's value.
std::string pack_parameters(const Function& function, void* const* arguments);

// `buffer` holds the values already laid out.
std::string copy_parameters(const Function& function, const void* buffer, size_t size);

// Compiles the kernel if need be, so that its errors come from this call.
void launch(Function& function, const Geometry& geometry, std::string parameters, Stream& stream);

// For a launch that the program did not ask for, and which so has no function to set its limits.
void check_device_allows(const Abilities& abilities, const Executable& executable, const Geometry& geometry);

uint32_t max_block_threads(const Function& function);
uint32_t max_dynamic_shared_size(const Function& function, uint32_t static_size);
void set_max_dynamic_shared_size(Function& function, int size);

// How many such blocks a multiprocessor of the reported capability would hold. Where a kernel
// may count on them all running at once, the answer is what the device is sure to hold.
uint32_t blocks_per_processor(Function& function, uint32_t threads, size_t dynamic_shared_size);

}  // namespace pobi
