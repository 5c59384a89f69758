// A graph as it was when it was instantiated, with the updates since. It refers to no Graph or Node.
#pragma once

#include <memory>
#include <vector>

#include "core/graphs/graph.h"

namespace pobi::graphs {

struct Snapshot {
  struct Dependency {
    size_t item;
    EdgeData data;
  };

  struct Item {
    void* node;  // the handle
    SharedWork work;
    std::vector<Dependency> dependencies = {};
    std::vector<Snapshot> bodies = {};
    bool is_exit = false;  // nothing depends on it
    bool enabled = true;
  };

  std::vector<Item> items;    // in the order in which the nodes were added
  std::vector<size_t> order;  // the same as far as the edges allow, with each item after its dependencies
  std::vector<std::shared_ptr<const Condition>> conditions;
  std::vector<std::shared_ptr<UserObject>> user_objects;
};

// Why a graph cannot be instantiated. The reasons are numbered as in the APIs.
struct InvalidGraph : Error {
  enum class Reason { kCycle = 2, kUnsupportedNode = 3, kSeveralContexts = 4 };

  InvalidGraph(Reason reason, void* node) : Error(Status::kInvalidValue), reason(reason), node(node) {}

  Reason reason;
  void* node;
};

// Needs the graph lock.
Snapshot take_snapshot(const Graph& graph);

}  // namespace pobi::graphs
