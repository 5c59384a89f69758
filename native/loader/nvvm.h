// Keeps NVIDIA's compiler library, libnvvm, to output that pobi can link.
#pragma once

#include <link.h>

namespace pobi::loader {

// If the object is a libnvvm, makes it give PTX when it is asked for LTO IR.
void divert_link_time_compiles(const link_map& object);

}  // namespace pobi::loader
