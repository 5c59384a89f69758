// The driver's descriptions of a texture, in the core's terms. Objects and references share them.
#pragma once

#include "api_types.h"
#include "core/textures.h"

namespace pobi {

Resource resource_of(const CUDA_RESOURCE_DESC& description);
Sampler sampler_of(const CUDA_TEXTURE_DESC& description);

// Gives the same texels another format of the same size.
void reinterpret(Resource& resource, const Format& format);

}  // namespace pobi
