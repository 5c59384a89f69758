// Giving allocations to other processes, and taking theirs.
#pragma once

#include <memory>

#include "core/memory.h"
#include "core/shared_pages.h"

namespace pobi {

// Plain device memory, as from cuMemAlloc.
bool can_export(const Allocation& allocation);

// The ticket for the whole allocation that holds `address`. The first call for an allocation moves its pages,
// and so waits for a moment at which no kernel or copy is running.
Ticket export_memory(const void* address);

// A context that opens a ticket again gets the same address, and closes it as many times.
void* open_memory(const Ticket& ticket, Context& context);
void close_memory(void* base);

// Pools. The descriptor is a small file that says which pool is meant, and the program closes it.
int export_pool(const MemoryPool& pool);
void* import_pool(int descriptor);  // returns a handle
Ticket export_pool_memory(const void* address);
void* import_pool_memory(const Ticket& ticket, std::shared_ptr<MemoryPool> pool);

}  // namespace pobi
