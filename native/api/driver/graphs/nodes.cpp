// Nodes of any type: adding them, changing them, and the calls that take a tagged union.
#include "api/driver/graphs/nodes.h"

#include "core/graphs/executable_graph.h"

namespace pobi::driver {
namespace {

using graphs::Graph;
using graphs::Node;

// For the types whose parameters say all there is to the node.
graphs::Work read_work(const CUgraphNodeParams& given, CUgraphNode replaced) {
  switch (given.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernel_work(common_part<CUDA_KERNEL_NODE_PARAMS>(given.kernel), replaced);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      require(given.memcpy.flags == 0);
      return copy_work(given.memcpy.copyParams, given.memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return fill_work(common_part<CUDA_MEMSET_NODE_PARAMS>(given.memset), given.memset.ctx);
    case CU_GRAPH_NODE_TYPE_HOST: return host_work(given.host.fn, given.host.userData);
    case CU_GRAPH_NODE_TYPE_EMPTY: return {graphs::Empty{}};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return wait_event_work(given.eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return record_event_work(given.eventRecord.event);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return memory_operations_work(common_part<CUDA_BATCH_MEM_OP_NODE_PARAMS>(given.memOp));
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: throw Error(Status::kNotSupported);  // CUDA cannot change them
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      throw Error(Status::kNotSupported, "external semaphores are not implemented");
    default: throw Error(Status::kInvalidValue);
  }
}

Node& add_child(Graph& graph, const graphs::Links& dependencies, const CUDA_CHILD_GRAPH_NODE_PARAMS& given) {
  Graph& child = Graph::find(given.graph);
  if (given.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE) return graph.add_moved(child, dependencies);
  require(given.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE);
  return graph.add_clone_of(child, dependencies);
}

Node& add_conditional(Graph& graph, const graphs::Links& dependencies, CUDA_CONDITIONAL_NODE_PARAMS& given) {
  require(static_cast<unsigned>(given.type) <= CU_GRAPH_COND_TYPE_SWITCH);
  auto kind = static_cast<Branch::Kind>(given.type);
  Node& node = graph.add_conditional(kind, to_pointer(given.handle), given.size, dependencies);
  given.phGraph_out = reinterpret_cast<CUgraph*>(node.lent.data());
  return node;
}

// Whether only its graph can make a node of this type.
bool needs_graph(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_GRAPH || type == CU_GRAPH_NODE_TYPE_CONDITIONAL ||
         type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

Node& add_by_type(Graph& graph, const graphs::Links& dependencies, CUgraphNodeParams& given) {
  switch (given.type) {
    case CU_GRAPH_NODE_TYPE_GRAPH: return add_child(graph, dependencies, given.graph);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return add_conditional(graph, dependencies, given.conditional);
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return graph.add_free(to_pointer(given.free.dptr), dependencies);
    default: break;
  }
  auto allocation = common_part<CUDA_MEM_ALLOC_NODE_PARAMS>(given.alloc);
  Node& node = add_allocation(graph, dependencies, allocation);
  given.alloc.dptr = allocation.dptr;
  return node;
}

// Calls `add` with the graph and the dependencies, under the lock.
template <class Add>
void add_with(CUgraphNode* node, CUgraph handle, const CUgraphNode* dependencies,
              const CUgraphEdgeData* edges, size_t count, Add add) {
  graphs::Lock lock = graphs::lock_graphs();
  Graph& graph = Graph::find(handle);
  store_handle(node, add(graph, read_links(graph, dependencies, edges, count)));
}

}  // namespace

Context& node_context(CUcontext context) {
  return context ? Context::from_handle(context) : current_context();
}

std::vector<Command> record_commands(Context& context, const StreamCall& call) {
  auto stream = std::make_shared<Stream>(context, Stream::Kind::kRecording);
  auto withdraw = [](void* handle) { handles<Stream>().remove(handle); };
  std::unique_ptr<void, decltype(withdraw)> handle(handles<Stream>().add(stream), withdraw);
  call(static_cast<CUstream>(handle.get()));
  return std::move(stream->recorded);
}

graphs::Work record_work(CUcontext handle, const StreamCall& call) {
  Context& context = node_context(handle);
  std::vector<Command> commands = record_commands(context, call);
  require(commands.size() == 1);  // there is none for a size of zero
  return {graphs::Operation(std::move(commands[0]), context)};
}

graphs::EdgeData read_edge(const CUgraphEdgeData* edges, size_t index) {
  static_assert(sizeof(graphs::EdgeData) == sizeof(CUgraphEdgeData));
  return edges ? common_part<graphs::EdgeData>(edges[index]) : graphs::EdgeData{};
}

graphs::Links read_links(const Graph& graph, const CUgraphNode* nodes, const CUgraphEdgeData* edges,
                         size_t count) {
  require(nodes || count == 0);
  graphs::Links links;
  for (size_t index = 0; index < count; ++index) {
    links.push_back({&graph.node(nodes[index]), read_edge(edges, index)});
  }
  return links;
}

void add_work(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
              graphs::Work work, const CUgraphEdgeData* edges) {
  add_with(node, graph, dependencies, edges, count, [&](Graph& parent, const graphs::Links& links) {
    return parent.add(share(std::move(work)), links).handle;
  });
}

void set_work(CUgraphNode node, graphs::Work work) {
  graphs::Lock lock = graphs::lock_graphs();
  Node::find(node).set_work(share(std::move(work)));
}

void set_work(CUgraphExec executable, CUgraphNode node, graphs::Work work) {
  graphs::Lock lock = graphs::lock_graphs();
  graphs::ExecutableGraph::find(executable)->set_work(Node::find(node), share(std::move(work)));
}

graphs::SharedWork work_of(CUgraphNode node, graphs::NodeType type) {
  graphs::Lock lock = graphs::lock_graphs();
  graphs::SharedWork work = Node::find(node).work;
  require(work->type() == type);
  return work;
}

void cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                       const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* given) {
  if (!needs_graph(given->type)) {
    return add_work(node, graph, dependencies, count, read_work(*given, nullptr), edges);
  }
  add_with(node, graph, dependencies, edges, count, [&](Graph& parent, const graphs::Links& links) {
    return add_by_type(parent, links, *given).handle;
  });
}

void cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                    CUgraphNodeParams* given) {
  cuGraphAddNode_v2(node, graph, dependencies, nullptr, count, given);
}

void cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* given) {
  if (given->type == CU_GRAPH_NODE_TYPE_KERNEL) return set_kernel_work(node, read_work(*given, node));
  if (given->type != CU_GRAPH_NODE_TYPE_GRAPH) return set_work(node, read_work(*given, node));
  require(given->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE, Status::kNotSupported);
  graphs::Lock lock = graphs::lock_graphs();
  Node::find(node).set_child(Graph::find(given->graph.graph));
}

void cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* given) {
  if (given->type != CU_GRAPH_NODE_TYPE_GRAPH) return set_work(executable, node, read_work(*given, node));
  cuGraphExecChildGraphNodeSetParams(executable, node, given->graph.graph);
}

void cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  graphs::Lock lock = graphs::lock_graphs();
  *type = static_cast<CUgraphNodeType>(Node::find(node).work->type());
}

void cuGraphDestroyNode(CUgraphNode handle) {
  graphs::Lock lock = graphs::lock_graphs();
  Node& node = Node::find(handle);
  node.graph.remove(node);
}

void cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count) {
  add_work(node, graph, dependencies, count, {graphs::Empty{}});
}

void cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              CUgraph child) {
  add_with(node, graph, dependencies, nullptr, count, [&](Graph& parent, const graphs::Links& links) {
    return parent.add_clone_of(Graph::find(child), links).handle;
  });
}

void cuGraphChildGraphNodeGetGraph(CUgraphNode handle, CUgraph* child) {
  graphs::Lock lock = graphs::lock_graphs();
  Node& node = Node::find(handle);
  require(node.work->type() == graphs::NodeType::kChild);
  store_handle(child, node.bodies[0]->handle);
}

void cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                    unsigned default_value, unsigned flags) {
  require_flags(flags, CU_GRAPH_COND_ASSIGN_DEFAULT);
  Context& owner = node_context(context);
  graphs::Lock lock = graphs::lock_graphs();
  *handle = to_address(Graph::find(graph).add_condition(owner, default_value, flags != 0).word());
}

}  // namespace pobi::driver
