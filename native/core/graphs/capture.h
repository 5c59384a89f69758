// Stream capture: while it lasts, what is submitted to a stream becomes a node of a graph and does not run.
// A call that breaks its rules fails, and leaves the capture invalidated until the program ends it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/graphs/graph.h"

namespace pobi::graphs {

// Numbered as in the APIs.
enum class CaptureMode { kGlobal, kThreadLocal, kRelaxed };

struct Capture;

// A place in a capture: the nodes that whatever comes next depends on. Events carry it between streams.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<void*> nodes = {};
  std::vector<EdgeData> edges = {};
};

struct CaptureInfo {
  bool invalidated;
  uint64_t id;
  void* graph;
  const CapturePoint* point;  // valid until the next call on the stream
};

// With no graph, makes one. The dependencies are nodes of that graph.
void begin_capture(Stream& stream, CaptureMode mode, Graph* graph = nullptr, const Links& dependencies = {});

// Returns the graph's handle.
void* end_capture(Stream& stream);

// Nothing if the stream is not being captured.
std::optional<CaptureInfo> capture_info(const Stream& stream);

// The graph of a stream that must be in a valid capture. These two need the graph lock.
Graph& captured_graph(const Stream& stream);
void update_dependencies(Stream& stream, const Links& dependencies, bool replace);

void capture_work(Stream& stream, Work work);
std::shared_ptr<const CapturePoint> capture_point(const Stream& stream);
void join_capture(Stream& stream, const CapturePoint& point);

// Stream-ordered allocation in a stream that is being captured.
void* capture_allocation(Stream& stream, int ordinal, size_t size);

// Frees `base` after the work now in `stream`, and returns true, if that is the business of graphs: either
// the stream is being captured, or an allocation node gave out the address.
bool free_for_graphs(void* base, Stream& stream);

// These invalidate the capture, and throw.
[[noreturn]] void refuse_in_capture(const Stream& stream, Status status);
[[noreturn]] void refuse_captured_event(const CapturePoint& point);

// Each of these throws if there is a capture that it would conflict with.
void check_legacy_stream_use(const Context& context);
void check_context_wait(const Context& context);

// For calls such as cudaMalloc, which act at once and so would be missing from the graph.
void check_unsafe_call();

// For streams that are going away.
void abandon_capture(Stream& stream);
void abandon_captures(const Context& context);

}  // namespace pobi::graphs
