// A graph in Graphviz's DOT language.
#pragma once

#include <string>

#include "core/graphs/graph.h"

namespace pobi::graphs {

// Needs the graph lock. With `details`, labels also give sizes and addresses.
std::string to_dot(const Graph& graph, bool details);

}  // namespace pobi::graphs
