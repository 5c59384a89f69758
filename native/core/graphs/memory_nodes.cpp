// A graph's allocation and free nodes.
#include <unordered_set>

#include "core/graphs/allocation.h"
#include "core/graphs/graph.h"

namespace pobi::graphs {
namespace {

using FreedBy = GraphAllocation::FreedBy;

// How many ancestors to look at for memory to reuse. Without a bound, building a graph would be quadratic.
constexpr size_t kMaxSearchedNodes = 1024;

}  // namespace

// An allocation can take over the address of an equal one that is certain to have been freed by then.
// Such a graph loses no edges, so that stays certain.
Node* Graph::reusable_free_node(int ordinal, size_t size, const Links& dependencies) const {
  if (reusable_free_nodes_.empty()) return nullptr;
  Links queue = dependencies;
  std::unordered_set<const Node*> seen;
  for (size_t next = 0; next < queue.size() && next < kMaxSearchedNodes; ++next) {
    Node* node = queue[next].node;
    if (!seen.insert(node).second) continue;
    if (reusable_free_nodes_.count(node)) {
      const GraphAllocation& freed = *node->work->as<Free>()->allocation;
      if (freed.ordinal == ordinal && freed.size == size) return node;
    }
    queue.insert(queue.end(), node->dependencies.begin(), node->dependencies.end());
  }
  return nullptr;
}

Node& Graph::add_allocation(int ordinal, size_t size, std::any description, const Links& dependencies) {
  require(size > 0);
  require(!is_embedded(), Status::kNotSupported);
  Node* freeing = reusable_free_node(ordinal, size, dependencies);
  std::shared_ptr<GraphAllocation> allocation =
      freeing ? freeing->work->as<Free>()->allocation : GraphAllocation::create(ordinal, size, handle);
  Node& node = add(share({Allocate{allocation}, std::move(description)}), dependencies);
  allocation->freed_by = FreedBy::kNobody;
  reusable_free_nodes_.erase(freeing);
  has_memory_nodes_ = true;
  return node;
}

Node& Graph::add_free(const void* base, const Links& dependencies) {
  require(!is_embedded(), Status::kNotSupported);
  std::shared_ptr<GraphAllocation> allocation = GraphAllocation::find(base);
  require(allocation != nullptr);
  bool own = allocation->owner == handle;
  require(own ? allocation->freed_by == FreedBy::kNobody : allocation->freed_by != FreedBy::kOwner);
  require(!freed_from_others_.count(allocation.get()));

  Node& node = add(share({Free{allocation}}), dependencies);
  allocation->freed_by = own ? FreedBy::kOwner : FreedBy::kOthers;
  if (own) {
    reusable_free_nodes_.insert(&node);
  } else {
    freed_from_others_.insert(allocation.get());
  }
  has_memory_nodes_ = true;
  return node;
}

}  // namespace pobi::graphs
