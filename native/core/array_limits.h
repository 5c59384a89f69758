// The largest arrays and textures, in elements. The device reports these, and the calls enforce them.
#pragma once

#include "core/commands.h"

namespace pobi {

// From the CUDA C++ Programming Guide, "Technical Specifications per Compute Capability". A zero is a
// dimension that the kind lacks, and the last number of a layered kind counts layers of the array.
constexpr Shape kMaxTexture1D{131072, 0, 0};
constexpr Shape kMaxTexture2D{131072, 65536, 0};
constexpr Shape kMaxTexture3D{16384, 16384, 16384};
constexpr Shape kMaxTexture1DLayered{32768, 0, 2048};
constexpr Shape kMaxTexture2DLayered{32768, 32768, 2048};
constexpr Shape kMaxCubemap{32768, 32768, 6};
constexpr Shape kMaxCubemapLayered{32768, 32768, 2046};
constexpr uint32_t kMaxMipmapSide = 32768;

constexpr uint32_t kMaxLinearTextureWidth = 1 << 28;
constexpr uint32_t kMaxPitchedTextureWidth = 131072;
constexpr uint32_t kMaxPitchedTextureHeight = 65536;
constexpr uint32_t kMaxTexturePitch = (2 << 20) - 32;  // in bytes, as are the next two
constexpr uint32_t kTextureAlignment = 512;
constexpr uint32_t kTexturePitchAlignment = 32;

}  // namespace pobi
