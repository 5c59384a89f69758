/* The texture types, which are generated with the runtime's other types. */
#pragma once

#include "driver_types.h"
