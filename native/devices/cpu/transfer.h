// Copies and fills, on all cores when they are large.
#pragma once

#include "core/commands.h"
#include "devices/cpu/workers.h"

namespace pobi::cpu {

void run_copy(const Copy& copy, Workers& workers);
void run_fill(const Fill& fill, Workers& workers);

}  // namespace pobi::cpu
