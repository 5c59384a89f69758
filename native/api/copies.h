// The APIs' descriptions of a copy, as commands. Nothing here submits one.
#pragma once

#include "api_types.h"
#include "core/transfer.h"

namespace pobi {

Transfer transfer_of(const CUDA_MEMCPY2D& box);
Transfer transfer_of(const CUDA_MEMCPY3D& box);
Transfer transfer_of(const CUDA_MEMCPY3D_PEER& box);
Transfer transfer_of(const cudaMemcpy3DParms& box);
Transfer transfer_of(const cudaMemcpy3DPeerParms& box);

Direction direction_of(cudaMemcpyKind kind);

}  // namespace pobi
