// Barriers in shared memory at which arriving and waiting are separate.
#pragma once

#include "cuda_awbarrier_primitives.h"
