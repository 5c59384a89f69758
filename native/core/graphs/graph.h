// Graphs as programs build and inspect them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/graphs/user_object.h"
#include "core/graphs/work.h"

namespace pobi::graphs {

// One lock guards every graph and every capture. Hold it to use anything in this file. Launches never
// take it, and kernels are compiled before it is taken.
using Lock = std::unique_lock<std::recursive_mutex>;
[[nodiscard]] Lock lock_graphs();

// How deeply child graphs and the bodies of conditional nodes may nest.
constexpr size_t kMaxNesting = 256;

// Laid out as in the APIs. It can allow two kernels to overlap, which we never need to do.
struct EdgeData {
  uint8_t from_port = 0;
  uint8_t to_port = 0;
  uint8_t type = 0;
  std::array<uint8_t, 5> reserved = {};

  bool operator==(const EdgeData& other) const;
  bool is_default() const { return *this == EdgeData{}; }
};

class Graph;
struct Node;

// One end of an edge, as seen from the other.
struct Link {
  Node* node;
  EdgeData data = {};
};

using Links = std::vector<Link>;

struct Edge {
  Node* from;
  Node* to;
  EdgeData data = {};
};

struct Node {
  static Node& find(const void* handle);
  Node(Graph& graph, SharedWork work);
  Node(const Node&) = delete;
  ~Node();

  // The new work must be of the same type.
  void set_work(SharedWork changed);
  void set_child(const Graph& child);

  Graph& graph;
  void* const handle;
  SharedWork work;
  Links dependencies;
  Links dependents;

  // A child node's graph, or a conditional node's bodies.
  std::vector<std::unique_ptr<Graph>> bodies;

  // What the APIs return pointers to: the bodies' handles, or the addresses of a kernel's arguments.
  std::vector<void*> lent;
  std::vector<char> lent_arguments;
};

class Graph {
 public:
  // By handle, which is the order in which they were added.
  using Nodes = std::map<const void*, std::unique_ptr<Node>>;

  struct Reference {
    std::shared_ptr<UserObject> object;
    uint64_t count = 0;
  };

  // The graphs of `create` and `clone` are the program's, until `destroy`.
  static Graph& create();
  Graph& clone() const;
  void destroy();

  static Graph& find(const void* handle);
  static bool exists(const void* handle);
  Graph();
  Graph(const Graph&) = delete;
  ~Graph();

  // Finds a node that must be one of this graph's own.
  Node& node(const void* handle) const;
  Node& clone_of(const Node& original) const;

  Node& add(SharedWork work, const Links& dependencies);
  Node& add_clone_of(const Graph& child, const Links& dependencies);
  Node& add_moved(Graph& child, const Links& dependencies);
  Node& add_conditional(Branch::Kind kind, const void* condition, size_t bodies, const Links& dependencies);
  Node& add_allocation(int ordinal, size_t size, std::any description, const Links& dependencies);
  Node& add_free(const void* base, const Links& dependencies);
  void remove(Node& node);

  // These change all of the edges or none.
  void connect(const std::vector<Edge>& edges);
  void disconnect(const std::vector<Edge>& edges);

  const Condition& add_condition(Context& context, uint32_t default_value, bool resets);
  void retain(std::shared_ptr<UserObject> object, unsigned count);
  void release(const UserObject& object, unsigned count);

  // Whether it has memory or conditional nodes. Those own addresses, so there cannot be two of it.
  bool is_unique() const;
  bool is_embedded() const { return parent_ != nullptr; }

  const Nodes& nodes() const { return nodes_; }
  const auto& conditions() const { return conditions_; }
  const auto& references() const { return references_; }

  void* const handle;
  int captures = 0;              // how many are adding to it now
  std::weak_ptr<void> instance;  // the latest executable graph that was made from it

 private:
  friend struct Node;

  std::unique_ptr<Graph> copy() const;
  size_t height() const;
  void check_room_for(size_t height) const;
  void embed(Node& node, std::unique_ptr<Graph> body);
  std::shared_ptr<const Condition> find_condition(const void* word) const;
  Node* reusable_free_node(int ordinal, size_t size, const Links& dependencies) const;

  Graph* parent_ = nullptr;
  Nodes nodes_;
  std::map<const void*, const void*> clones_;  // from the original's node handles to ours
  std::map<const void*, std::shared_ptr<const Condition>> conditions_;
  std::map<const UserObject*, Reference> references_;
  bool has_memory_nodes_ = false;
  std::set<const GraphAllocation*> freed_from_others_;
  std::set<const Node*> reusable_free_nodes_;
};

}  // namespace pobi::graphs
