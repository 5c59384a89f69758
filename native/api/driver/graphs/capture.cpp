// Stream capture.
#include "core/graphs/capture.h"

#include <algorithm>
#include <utility>

#include "api/driver/graphs/nodes.h"
#include "core/thread_state.h"

namespace pobi::driver {
namespace {

graphs::CaptureMode mode_of(CUstreamCaptureMode mode) {
  require(static_cast<unsigned>(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED);
  return static_cast<graphs::CaptureMode>(mode);
}

CUstreamCaptureStatus status_of(const std::optional<graphs::CaptureInfo>& info) {
  if (!info) return CU_STREAM_CAPTURE_STATUS_NONE;
  return info->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace

void cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  mode_of(*mode);
  *mode = static_cast<CUstreamCaptureMode>(std::exchange(this_thread().capture_mode, *mode));
}

void cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  graphs::begin_capture(*find_stream(stream), mode_of(mode));
}

void cuStreamBeginCapture(CUstream stream) { cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL); }

void cuStreamBeginCaptureToGraph(CUstream stream_handle, CUgraph handle, const CUgraphNode* dependencies,
                                 const CUgraphEdgeData* edges, size_t count, CUstreamCaptureMode mode) {
  std::shared_ptr<Stream> stream = find_stream(stream_handle);
  graphs::Lock lock = graphs::lock_graphs();
  graphs::Graph& graph = graphs::Graph::find(handle);
  graphs::begin_capture(*stream, mode_of(mode), &graph, read_links(graph, dependencies, edges, count));
}

void cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  if (graph) *graph = nullptr;
  void* captured = graphs::end_capture(*find_stream(stream));
  if (graph) store_handle(graph, captured);
}

void cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  *status = status_of(graphs::capture_info(*find_stream(stream)));
}

void cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                               const CUgraphNode** dependencies, const CUgraphEdgeData** edges,
                               size_t* count) {
  require(dependencies || !edges);
  std::shared_ptr<Stream> stream = find_stream(handle);
  graphs::Lock lock = stream->capturing() ? graphs::lock_graphs() : graphs::Lock();
  std::optional<graphs::CaptureInfo> info = graphs::capture_info(*stream);
  *status = status_of(info);
  if (!info || !lock) return;

  const graphs::CapturePoint& point = *info->point;
  bool plain =
      std::all_of(point.edges.begin(), point.edges.end(), std::mem_fn(&graphs::EdgeData::is_default));
  require(plain || edges || !dependencies, Status::kLossyQuery);
  if (id) *id = info->id;
  if (graph) store_handle(graph, info->graph);
  if (dependencies) *dependencies = reinterpret_cast<const CUgraphNode*>(point.nodes.data());
  if (edges) *edges = reinterpret_cast<const CUgraphEdgeData*>(point.edges.data());
  if (count) *count = point.nodes.size();
}

void cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                               const CUgraphNode** dependencies, size_t* count) {
  cuStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, nullptr, count);
}

void cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
  cuStreamGetCaptureInfo_v3(stream, status, id, nullptr, nullptr, nullptr, nullptr);
}

void cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode* dependencies,
                                          const CUgraphEdgeData* edges, size_t count, unsigned flags) {
  require_flags(flags, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  std::shared_ptr<Stream> stream = find_stream(handle);
  graphs::Lock lock = graphs::lock_graphs();
  graphs::Links links = read_links(graphs::captured_graph(*stream), dependencies, edges, count);
  graphs::update_dependencies(*stream, links, flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

void cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* dependencies, size_t count,
                                       unsigned flags) {
  cuStreamUpdateCaptureDependencies_v2(stream, dependencies, nullptr, count, flags);
}

}  // namespace pobi::driver
