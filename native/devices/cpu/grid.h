#pragma once

#include "core/commands.h"
#include "core/services.h"
#include "devices/cpu/image.h"
#include "devices/cpu/workers.h"

namespace pobi::cpu {

// Runs every block of a launch, starting them in increasing order. Throws if one of them faults.
void run_grid(const Image& image, const Launch& launch, Services& services, Workers& workers);

}  // namespace pobi::cpu
