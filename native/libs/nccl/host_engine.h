#pragma once

#include "libs/nccl/mesh.h"
#include "libs/nccl/operation.h"

namespace pobi::libs::nccl {

// Runs a batch in the host's memory. A communicator of one rank has no mesh.
void run_on_host(const Batch& batch, Host& host, Mesh* mesh, int rank, int size);

}  // namespace pobi::libs::nccl
