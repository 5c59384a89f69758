// Copies the images that programs hand over into bundles, the form in which a module is hashed and sent
// to the worker. `pobi/containers/bundle.py` reads them. `origin` names the image in errors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pobi::jit {

// Finds the image's extent from its own headers, and reads no memory that is not there.
std::string bundle_from_memory(const void* image, const std::string& origin);

std::string bundle_from_bytes(std::string bytes, const std::string& origin);

// The architecture of the oldest PTX in the fatbins of a bundle or of an image: 80 for compute_80, and 0 if
// there is none or the image is damaged. Only headers are read.
uint32_t oldest_ptx(std::string_view bundle);
uint32_t oldest_ptx_in_memory(const void* image);

// False if each image is text or a fatbin with PTX, so that lifting makes no difference to the bundle.
bool may_lack_ptx(std::string_view bundle);

}  // namespace pobi::jit
