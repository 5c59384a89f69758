// Copies the images that programs hand over into bundles, the form in which a module is hashed and sent
// to the worker. `pobi/containers/bundle.py` reads them. `origin` names the image in errors.
#pragma once

#include <string>

namespace pobi::jit {

// Finds the image's extent from its own headers, and reads no memory that is not there.
std::string bundle_from_memory(const void* image, const std::string& origin);

std::string bundle_from_bytes(std::string bytes, const std::string& origin);

}  // namespace pobi::jit
