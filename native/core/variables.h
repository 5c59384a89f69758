// Gives a module's global and constant variables their memory and first values.
#pragma once

#include <memory>

#include "core/commands.h"
#include "jit/client.h"

namespace pobi {

class Context;
class Library;

std::shared_ptr<const ModuleMemory> place_variables(Library& library, Context& context);

char* address_of(const jit::Variable& variable, const ModuleMemory& memory);

}  // namespace pobi
