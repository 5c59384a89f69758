#include "core/graphs/snapshot.h"

#include <algorithm>
#include <queue>

namespace pobi::graphs {
namespace {

using Reason = InvalidGraph::Reason;

size_t position_of(const Snapshot& snapshot, const Node& node) {
  auto item = std::partition_point(snapshot.items.begin(), snapshot.items.end(), [&](const auto& earlier) {
    return std::less<void*>()(earlier.node, node.handle);
  });
  return item - snapshot.items.begin();
}

void sort_topologically(Snapshot& snapshot, const std::vector<const Node*>& nodes) {
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  std::vector<size_t> unmet;
  for (const Node* node : nodes) {
    if (node->dependencies.empty()) ready.push(unmet.size());
    unmet.push_back(node->dependencies.size());
  }
  while (!ready.empty()) {
    snapshot.order.push_back(ready.top());
    ready.pop();
    for (const Link& dependent : nodes[snapshot.order.back()]->dependents) {
      size_t position = position_of(snapshot, *dependent.node);
      if (--unmet[position] == 0) ready.push(position);
    }
  }
  for (size_t position = 0; position < nodes.size(); ++position) {
    if (unmet[position] > 0) throw InvalidGraph(Reason::kCycle, nodes[position]->handle);
  }
}

// A conditional body holds only what a device can do without the host.
void check_in_body(const Node& node, const Condition& condition) {
  switch (node.work->type()) {
    case NodeType::kKernel:
      if (node.work->as<Operation>()->context == &condition.context) return;
      throw InvalidGraph(Reason::kSeveralContexts, node.handle);
    case NodeType::kCopy:
    case NodeType::kFill:
    case NodeType::kEmpty:
    case NodeType::kChild:
    case NodeType::kConditional: return;
    default: throw InvalidGraph(Reason::kUnsupportedNode, node.handle);
  }
}

// `enclosing` is the condition of the innermost conditional node around the graph, if there is one.
Snapshot take(const Graph& graph, const Condition* enclosing) {
  require(graph.captures == 0, Status::kIllegalState);
  Snapshot snapshot;
  std::vector<const Node*> nodes;
  snapshot.items.reserve(graph.nodes().size());
  for (const auto& entry : graph.nodes()) {
    nodes.push_back(entry.second.get());
    snapshot.items.push_back({entry.second->handle, entry.second->work});
  }
  for (size_t position = 0; position < nodes.size(); ++position) {
    const Node& node = *nodes[position];
    Snapshot::Item& item = snapshot.items[position];
    if (enclosing) check_in_body(node, *enclosing);
    item.is_exit = node.dependents.empty();
    for (const Link& dependency : node.dependencies) {
      item.dependencies.push_back({position_of(snapshot, *dependency.node), dependency.data});
    }
    const auto* conditional = node.work->as<Conditional>();
    for (const auto& body : node.bodies) {
      item.bodies.push_back(take(*body, conditional ? conditional->condition.get() : enclosing));
    }
  }
  sort_topologically(snapshot, nodes);
  for (const auto& entry : graph.conditions()) snapshot.conditions.push_back(entry.second);
  for (const auto& entry : graph.references()) snapshot.user_objects.push_back(entry.second.object);
  return snapshot;
}

}  // namespace

Snapshot take_snapshot(const Graph& graph) { return take(graph, nullptr); }

}  // namespace pobi::graphs
