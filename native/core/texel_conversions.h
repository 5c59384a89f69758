// What a texture read gives for each value of an 8- or 16-bit channel.
#pragma once

#include <cstdint>
#include <vector>

#include "core/texture_descriptor.h"

namespace pobi {

// The results' bits, indexed by the channel's bits. `srgb` applies to unsigned normalised channels.
std::vector<uint32_t> conversion_table(Encoding encoding, uint32_t channel_size, bool srgb);

uint32_t float_bits(float value);

}  // namespace pobi
