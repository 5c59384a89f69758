// `pobi/jit/gloo.py` is the other side.
#pragma once

#include <string>

namespace pobi::jit {

// The shared library of include/pobi/gloo/bridge.h, built for the Gloo that is installed now.
std::string gloo_bridge();

}  // namespace pobi::jit
