#include "core/graphs/dot.h"

#include <cstdio>

#include "core/graphs/allocation.h"
#include "core/module.h"

namespace pobi::graphs {
namespace {

// As the driver's enumeration spells them.
const char* name_of(NodeType type) {
  switch (type) {
    case NodeType::kKernel: return "KERNEL";
    case NodeType::kCopy: return "MEMCPY";
    case NodeType::kFill: return "MEMSET";
    case NodeType::kHost: return "HOST";
    case NodeType::kChild: return "GRAPH";
    case NodeType::kEventWait: return "WAIT_EVENT";
    case NodeType::kEventRecord: return "EVENT_RECORD";
    case NodeType::kAllocate: return "MEM_ALLOC";
    case NodeType::kFree: return "MEM_FREE";
    case NodeType::kMemoryOperations: return "BATCH_MEM_OP";
    case NodeType::kConditional: return "CONDITIONAL";
    default: return "EMPTY";
  }
}

std::string quote(const std::string& text) {
  std::string quoted = "\"";
  for (char character : text) {
    if (character == '"' || character == '\\' || character == '\n') quoted += '\\';
    quoted += character == '\n' ? 'n' : character;
  }
  return quoted + '"';
}

std::string hexadecimal(const void* address) {
  char text[32];
  std::snprintf(text, sizeof text, "%p", address);
  return text;
}

std::string triple(size_t x, size_t y, size_t z) {
  return "(" + std::to_string(x) + ", " + std::to_string(y) + ", " + std::to_string(z) + ")";
}

std::string describe(const Shape& shape) { return triple(shape[0], shape[1], shape[2]); }
std::string describe(const Extent& extent) { return triple(extent.width, extent.height, extent.depth); }

std::string describe(const GraphAllocation& allocation) {
  return "\n" + std::to_string(allocation.size) + " bytes at " + hexadecimal(allocation.base());
}

std::string details_of(const Work& work) {
  if (const auto* launch = work.command<Launch>()) {
    const Geometry& geometry = launch->geometry;
    return "\ngrid " + describe(geometry.grid) + ", block " + describe(geometry.block) + ", shared " +
           std::to_string(geometry.dynamic_shared_size);
  }
  if (const auto* copy = work.command<Copy>()) {
    return "\n" + describe(copy->extent) + " bytes from " + hexadecimal(copy->from.base) + " to " +
           hexadecimal(copy->to.base);
  }
  if (const auto* fill = work.command<Fill>()) {
    return "\n" + describe(fill->extent) + " bytes at " + hexadecimal(fill->to.base) + ", value " +
           std::to_string(fill->value);
  }
  if (const auto* allocate = work.as<Allocate>()) return describe(*allocate->allocation);
  if (const auto* free = work.as<Free>()) return describe(*free->allocation);
  if (const auto* record = work.as<EventRecord>()) return "\nevent " + hexadecimal(record->handle);
  if (const auto* wait = work.as<EventWait>()) return "\nevent " + hexadecimal(wait->handle);
  if (const auto* branch = work.as<Conditional>())
    return "\nhandle " + hexadecimal(branch->condition->word());
  return "";
}

std::string label_of(const Node& node, bool details) {
  std::string label = name_of(node.work->type());
  if (const auto* launch = node.work->command<Launch>()) {
    label += "\n" + demangle(launch->function->interface.name);
  }
  if (details) label += details_of(*node.work);
  for (const auto& body : node.bodies) label += "\nruns " + hexadecimal(body->handle);
  return label;
}

std::string id_of(const Node& node) { return quote(hexadecimal(node.handle)); }

void write_graph(std::string& text, const Graph& graph, bool details) {
  std::string name = hexadecimal(graph.handle);
  text += "subgraph cluster_" + name + " {\n  label=" + quote(name) + ";\n";
  for (const auto& [handle, node] : graph.nodes()) {
    text += "  " + id_of(*node) + " [shape=box, label=" + quote(label_of(*node, details)) + "];\n";
    for (const Link& dependency : node->dependencies) {
      text += "  " + id_of(*dependency.node) + " -> " + id_of(*node) + ";\n";
    }
  }
  text += "}\n";
  for (const auto& entry : graph.nodes()) {
    for (const auto& body : entry.second->bodies) write_graph(text, *body, details);
  }
}

}  // namespace

std::string to_dot(const Graph& graph, bool details) {
  std::string text = "digraph dot {\n";
  write_graph(text, graph, details);
  return text + "}\n";
}

}  // namespace pobi::graphs
