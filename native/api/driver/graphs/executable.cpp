// Instantiating, launching and updating graphs.
#include "api/face.h"
#include "core/graphs/executable_graph.h"
#include "core/graphs/update.h"

namespace pobi::driver {

using graphs::ExecutableGraph;
using graphs::Graph;
using graphs::lock_graphs;
using graphs::Node;

void cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  Context& context = current_context();
  graphs::Lock lock = lock_graphs();
  store_handle(executable, ExecutableGraph::instantiate(Graph::find(graph), context, flags));
}

void cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph,
                                  CUDA_GRAPH_INSTANTIATE_PARAMS* given) {
  given->hErrNode_out = nullptr;
  given->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  uint64_t upload = given->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
  if (upload) find_stream(given->hUploadStream)->check_not_captured();
  try {
    cuGraphInstantiateWithFlags(executable, graph, given->flags - upload);
  } catch (const graphs::InvalidGraph& invalid) {
    store_handle(&given->hErrNode_out, invalid.node);
    given->result_out = static_cast<CUgraphInstantiateResult>(invalid.reason);
    throw;
  }
  if (upload) cuGraphUpload(*executable, given->hUploadStream);
  given->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

void cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* error_node, char* log,
                           size_t log_size) {
  if (error_node) *error_node = nullptr;
  if (log && log_size > 0) *log = '\0';
  try {
    cuGraphInstantiateWithFlags(executable, graph, 0);
  } catch (const graphs::InvalidGraph& invalid) {
    if (error_node) store_handle(error_node, invalid.node);
    throw;
  }
}

void cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, CUgraphNode* error_node, char* log,
                        size_t log_size) {
  cuGraphInstantiate_v2(executable, graph, error_node, log, log_size);
}

void cuGraphExecDestroy(CUgraphExec executable) {
  handles<ExecutableGraph>().remove(executable, Status::kInvalidValue);
}

void cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  *flags = ExecutableGraph::find(executable)->flags;
}

void cuGraphUpload(CUgraphExec executable, CUstream stream) {
  find_stream(stream)->check_not_captured();
  ExecutableGraph::find(executable)->upload();
}

void cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ExecutableGraph::find(executable)->launch(*find_stream(stream));
}

void cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* outcome) try {
  *outcome = {CU_GRAPH_EXEC_UPDATE_ERROR, nullptr, nullptr};
  graphs::Lock lock = lock_graphs();
  ExecutableGraph::find(executable)->update(Graph::find(graph));
  outcome->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
} catch (const graphs::RefusedUpdate& refused) {
  outcome->result = static_cast<CUgraphExecUpdateResult>(refused.verdict);
  store_handle(&outcome->errorNode, refused.node);
  store_handle(&outcome->errorFromNode, refused.from_node);
  throw;
}

void cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* error_node,
                       CUgraphExecUpdateResult* result) {
  CUgraphExecUpdateResultInfo outcome;
  auto store_outcome = [&] {
    if (error_node) *error_node = outcome.errorNode;
    *result = outcome.result;
  };
  try {
    cuGraphExecUpdate_v2(executable, graph, &outcome);
  } catch (const std::exception&) {
    store_outcome();
    throw;
  }
  store_outcome();
}

void cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  graphs::Lock lock = lock_graphs();
  ExecutableGraph::find(executable)->set_child(Node::find(node), Graph::find(child));
}

void cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  graphs::Lock lock = lock_graphs();
  ExecutableGraph::find(executable)->set_enabled(Node::find(node), enabled != 0);
}

void cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* enabled) {
  graphs::Lock lock = lock_graphs();
  *enabled = ExecutableGraph::find(executable)->is_enabled(Node::find(node));
}

}  // namespace pobi::driver
