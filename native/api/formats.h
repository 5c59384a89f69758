// The driver's and the runtime's names for texel formats.
#pragma once

#include "api_types.h"
#include "core/arrays.h"

namespace pobi {

Format format_of(CUarray_format code, unsigned channels);
Format format_of(const cudaChannelFormatDesc& description);
Format format_of(CUresourceViewFormat code);

CUarray_format driver_format(const Format& format);
cudaChannelFormatDesc runtime_format(const Format& format);

}  // namespace pobi
