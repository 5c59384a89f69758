/* CUDA's qualifiers. */
#pragma once

#include "pobi/attributes.h"
