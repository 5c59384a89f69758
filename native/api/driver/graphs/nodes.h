// What the faces of both APIs share for making and changing nodes.
#pragma once

#include <functional>

#include "api/face.h"
#include "core/graphs/graph.h"

namespace pobi::driver {

// Makes an ordinary asynchronous call on a stream that only records, so that a node is checked and built
// exactly as that call's command is. A null context is the current one.
using StreamCall = std::function<void(CUstream)>;
std::vector<Command> record_commands(Context& context, const StreamCall& call);
graphs::Work record_work(CUcontext context, const StreamCall& call);

Context& node_context(CUcontext context);

// These two need the graph lock. `edges` may be null.
graphs::EdgeData read_edge(const CUgraphEdgeData* edges, size_t index);
graphs::Links read_links(const graphs::Graph& graph, const CUgraphNode* nodes, const CUgraphEdgeData* edges,
                         size_t count);

void add_work(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
              graphs::Work work, const CUgraphEdgeData* edges = nullptr);
void set_work(CUgraphNode node, graphs::Work work);
void set_work(CUgraphExec executable, CUgraphNode node, graphs::Work work);

// The node must be of that type.
graphs::SharedWork work_of(CUgraphNode node, graphs::NodeType type);

// With a node to replace, the work takes over that node's attributes.
graphs::Work kernel_work(const CUDA_KERNEL_NODE_PARAMS& kernel, CUgraphNode replaced = nullptr);
void set_kernel_work(CUgraphNode node, graphs::Work work);

graphs::Work copy_work(const CUDA_MEMCPY3D& box, CUcontext context);
graphs::Work fill_work(const CUDA_MEMSET_NODE_PARAMS& fill, CUcontext context);
graphs::Work host_work(CUhostFn function, void* data);
graphs::Work record_event_work(CUevent event);
graphs::Work wait_event_work(CUevent event);
graphs::Work memory_operations_work(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch);

// Needs the graph lock, and fills in `dptr`.
graphs::Node& add_allocation(graphs::Graph& graph, const graphs::Links& dependencies,
                             CUDA_MEM_ALLOC_NODE_PARAMS& allocation);

// The APIs have several names for one structure, and versions of it that only add fields at the end.
template <class To, class From>
To common_part(const From& from) {
  To to{};
  std::memcpy(static_cast<void*>(&to), &from, std::min(sizeof to, sizeof from));
  return to;
}

// A side of a copy as a pitched volume.
struct Volume {
  size_t pitch;
  size_t height;
};
Volume volume_of(const Region& region, const Extent& extent);

}  // namespace pobi::driver
