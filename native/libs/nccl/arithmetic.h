// Reductions in the host's memory, for each of NCCL's types.
#pragma once

#include "include/pobi/gloo/bridge.h"
#include "libs/nccl/failure.h"

namespace pobi::libs::nccl {

// A type that is none of NCCL's is an invalid argument.
size_t element_size(ncclDataType_t type);
bool is_integer(ncclDataType_t type);

// An average is combined as a sum.
bridge::Combine combiner(ncclDataType_t type, ncclRedOp_t operation);

// `factor` is one number of the same type. `to` may be `from`.
void multiply(ncclDataType_t type, void* to, const void* from, size_t count, const void* factor);

// Integers are rounded towards zero.
void divide(ncclDataType_t type, void* to, const void* from, size_t count, int divisor);

}  // namespace pobi::libs::nccl
