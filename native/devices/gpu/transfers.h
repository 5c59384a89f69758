// Copies and fills of any shape, from the few that a driver has.
#pragma once

#include "devices/gpu/driver.h"

namespace pobi::gpu {

void enqueue(Queue& queue, const Copy& copy);
void enqueue(Queue& queue, const Fill& fill);

// Returns when it is done, and all before it.
void copy_now(Queue& queue, void* to, const void* from, size_t size);

}  // namespace pobi::gpu
