// Nodes that meet the world outside the graph: host functions and events.
#include "api/driver/graphs/nodes.h"
#include "core/event.h"

namespace pobi::driver {

using graphs::NodeType;

graphs::Work host_work(CUhostFn function, void* data) {
  return record_work(nullptr, [&](CUstream stream) { cuLaunchHostFunc(stream, function, data); });
}

void cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                        const CUDA_HOST_NODE_PARAMS* host) {
  add_work(node, graph, dependencies, count, host_work(host->fn, host->userData));
}

void cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* host) {
  graphs::SharedWork work = work_of(node, NodeType::kHost);
  const auto* call = work->command<HostTask>()->function.target<HostCall>();
  require(call != nullptr, Status::kLossyQuery);  // a task of pobi's own
  *host = {call->function, call->data};
}

void cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* host) {
  set_work(node, host_work(host->fn, host->userData));
}

void cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                  const CUDA_HOST_NODE_PARAMS* host) {
  set_work(executable, node, host_work(host->fn, host->userData));
}

graphs::Work record_event_work(CUevent event) {
  return {graphs::EventRecord{handles<Event>().get(event, Status::kInvalidValue), event}};
}

void cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                               size_t count, CUevent event) {
  add_work(node, graph, dependencies, count, record_event_work(event));
}

void cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  store_handle(event, work_of(node, NodeType::kEventRecord)->as<graphs::EventRecord>()->handle);
}

void cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  set_work(node, record_event_work(event));
}

void cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  set_work(executable, node, record_event_work(event));
}

graphs::Work wait_event_work(CUevent event) {
  return {graphs::EventWait{handles<Event>().get(event, Status::kInvalidValue), event}};
}

void cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                             CUevent event) {
  add_work(node, graph, dependencies, count, wait_event_work(event));
}

void cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  store_handle(event, work_of(node, NodeType::kEventWait)->as<graphs::EventWait>()->handle);
}

void cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) { set_work(node, wait_event_work(event)); }

void cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  set_work(executable, node, wait_event_work(event));
}

}  // namespace pobi::driver
