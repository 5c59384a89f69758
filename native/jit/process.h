// Starts the worker so that the host program cannot tell.
#pragma once

#include <string>
#include <vector>

namespace pobi::jit {

// Runs `command` with `input` as its standard input and `output` as both other streams. The process is
// no child of the host, belongs to no terminal, has default signal handling, and inherits none of the
// host's LD_* and PYTHON* variables. Returns 0, or an errno value.
int start_detached(const std::vector<std::string>& command, int input, int output);

}  // namespace pobi::jit
