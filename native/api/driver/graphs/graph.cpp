// Whole graphs: their life, their edges, and the user objects that they hold.
#include <cstdio>

#include "api/driver/graphs/nodes.h"
#include "core/graphs/dot.h"

namespace pobi::driver {
namespace {

using graphs::Graph;
using graphs::Links;
using graphs::lock_graphs;
using graphs::Node;
using graphs::UserObject;

// With no array, gives the count. Otherwise fills the array, with nulls past the end, and gives how many
// entries are real.
void store_links(const Links& links, CUgraphNode* nodes, CUgraphEdgeData* edges, size_t* count) {
  require(nodes || !edges);
  if (!nodes) {
    *count = links.size();
    return;
  }
  for (size_t index = 0; index < *count; ++index) {
    graphs::Link link = index < links.size() ? links[index] : graphs::Link{nullptr};
    require(edges || link.data.is_default(), Status::kLossyQuery);
    store_handle(&nodes[index], link.node ? link.node->handle : nullptr);
    if (edges) edges[index] = common_part<CUgraphEdgeData>(link.data);
  }
  *count = std::min(*count, links.size());
}

void store_nodes(CUgraph graph, bool only_roots, CUgraphNode* nodes, size_t* count) {
  graphs::Lock lock = lock_graphs();
  Links links;
  for (const auto& [handle, node] : Graph::find(graph).nodes()) {
    if (!only_roots || node->dependencies.empty()) links.push_back({node.get()});
  }
  store_links(links, nodes, nullptr, count);
}

std::vector<graphs::Edge> read_edges(const Graph& graph, const CUgraphNode* from, const CUgraphNode* to,
                                     const CUgraphEdgeData* data, size_t count) {
  require((from && to) || count == 0);
  std::vector<graphs::Edge> edges;
  for (size_t index = 0; index < count; ++index) {
    edges.push_back({&graph.node(from[index]), &graph.node(to[index]), read_edge(data, index)});
  }
  return edges;
}

void write_file(const char* path, const std::string& text) {
  std::FILE* file = std::fopen(path, "we");
  bool written = file && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file && std::fclose(file) == 0 && written) return;
  throw Error(Status::kOperatingSystem, std::string("cannot write ") + path + ": " + std::strerror(errno));
}

}  // namespace

void cuGraphCreate(CUgraph* graph, unsigned flags) {
  require(flags == 0);
  graphs::Lock lock = lock_graphs();
  store_handle(graph, Graph::create().handle);
}

void cuGraphDestroy(CUgraph graph) {
  graphs::Lock lock = lock_graphs();
  Graph::find(graph).destroy();
}

void cuGraphClone(CUgraph* clone, CUgraph original) {
  graphs::Lock lock = lock_graphs();
  store_handle(clone, Graph::find(original).clone().handle);
}

void cuGraphNodeFindInClone(CUgraphNode* node, CUgraphNode original, CUgraph clone) {
  graphs::Lock lock = lock_graphs();
  store_handle(node, Graph::find(clone).clone_of(Node::find(original)).handle);
}

void cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned flags) {
  graphs::Lock lock = lock_graphs();
  std::string text = to_dot(Graph::find(graph), flags != 0);
  lock.unlock();
  write_file(path, text);
}

void cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  store_nodes(graph, false, nodes, count);
}

void cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  store_nodes(graph, true, nodes, count);
}

void cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges,
                        size_t* count) {
  require(!from == !to);
  graphs::Lock lock = lock_graphs();
  Links sources;
  Links targets;
  for (const auto& [handle, node] : Graph::find(graph).nodes()) {
    sources.insert(sources.end(), node->dependencies.begin(), node->dependencies.end());
    targets.resize(sources.size(), {node.get()});
  }
  size_t room = *count;
  store_links(sources, from, edges, count);
  store_links(targets, to, nullptr, &room);
}

void cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                   size_t* count) {
  graphs::Lock lock = lock_graphs();
  store_links(Node::find(node).dependencies, nodes, edges, count);
}

void cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* edges,
                                     size_t* count) {
  graphs::Lock lock = lock_graphs();
  store_links(Node::find(node).dependents, nodes, edges, count);
}

void cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                               const CUgraphEdgeData* edges, size_t count) {
  graphs::Lock lock = lock_graphs();
  Graph& graph = Graph::find(handle);
  graph.connect(read_edges(graph, from, to, edges, count));
}

void cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                  const CUgraphEdgeData* edges, size_t count) {
  graphs::Lock lock = lock_graphs();
  Graph& graph = Graph::find(handle);
  graph.disconnect(read_edges(graph, from, to, edges, count));
}

void cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

void cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

void cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

void cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

void cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

void cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned references,
                        unsigned flags) {
  require(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  graphs::Lock lock = lock_graphs();
  store_handle(object, UserObject::create({destroy, data}, references));
}

void cuUserObjectRetain(CUuserObject object, unsigned count) {
  graphs::Lock lock = lock_graphs();
  UserObject::find(object)->retain(count);
}

void cuUserObjectRelease(CUuserObject object, unsigned count) {
  graphs::Lock lock = lock_graphs();
  UserObject::find(object)->release(count);
}

void cuGraphRetainUserObject(CUgraph handle, CUuserObject object_handle, unsigned count, unsigned flags) {
  require_flags(flags, CU_GRAPH_USER_OBJECT_MOVE);
  graphs::Lock lock = lock_graphs();
  Graph& graph = Graph::find(handle);
  std::shared_ptr<UserObject> object = UserObject::find(object_handle);
  if (flags & CU_GRAPH_USER_OBJECT_MOVE) object->release(count);
  graph.retain(object, count);
}

void cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  graphs::Lock lock = lock_graphs();
  Graph::find(graph).release(*UserObject::find(object), count);
}

}  // namespace pobi::driver
