// Gives a module's global and constant variables their memory and first values.
#pragma once

#include <memory>

#include "core/commands.h"
#include "jit/client.h"

namespace pobi {

class Context;
class Library;
class Module;

std::shared_ptr<const ModuleMemory> place_variables(Library& library, Context& context);

// For code that stands in for a kernel of `original`. Globals of the same name and size are the original's,
// and with `shares_constants` so is the bank of constants.
std::shared_ptr<const ModuleMemory> place_variables_beside(Library& library, const Module& original,
                                                           bool shares_constants);

char* address_of(const jit::Variable& variable, const ModuleMemory& memory);

}  // namespace pobi
