#include "core/graphs/capture.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "core/context.h"
#include "core/graphs/allocation.h"
#include "core/immortal.h"
#include "core/thread_state.h"

namespace pobi::graphs {

// It names its graph and nodes by handle: the program can destroy the graph around a conditional body.
struct Capture {
  uint64_t id;
  CaptureMode mode;
  std::thread::id thread;
  const Stream* origin;
  void* graph;
  bool made_graph;
  std::unordered_set<const void*> loose_ends = {};  // nodes that nothing follows yet
  bool invalidated = false;
  bool ended = false;
};

namespace {

struct Member {
  std::shared_ptr<Stream> stream;
  CapturePoint point;

  Capture& capture() const { return *point.capture; }
};

// The graph lock guards these. The count lets calls skip that lock when nothing is being captured.
using Members = std::unordered_map<const Stream*, Member>;
std::atomic<size_t> capture_count{0};
uint64_t last_capture_id = 0;

Members& members() { return immortal<Members>(); }

Member* find_member(const Stream& stream) {
  auto entry = members().find(&stream);
  return entry == members().end() ? nullptr : &entry->second;
}

Member& valid_member(const Stream& stream) {
  Member* member = find_member(stream);
  require(member != nullptr, Status::kIllegalState);
  require(!member->capture().invalidated, Status::kCaptureInvalidated);
  return *member;
}

Member& enrol(Stream& stream, std::shared_ptr<Capture> capture) {
  Member& member = members()[&stream] = {stream.shared_from_this(), {std::move(capture)}};
  stream.set_captured(true);
  return member;
}

void dismiss(Stream& stream) {
  stream.set_captured(false);
  members().erase(&stream);
}

// Returns the streams to normal. A graph that the capture made is destroyed unless the capture is valid.
void finish(std::shared_ptr<Capture> capture) {
  for (auto entry = members().begin(); entry != members().end();) {
    const Member& member = (entry++)->second;
    if (member.point.capture == capture) dismiss(*member.stream);
  }
  capture->ended = true;
  --capture_count;
  if (!Graph::exists(capture->graph)) return;
  Graph& graph = Graph::find(capture->graph);
  --graph.captures;
  if (capture->invalidated && capture->made_graph && graph.captures == 0) graph.destroy();
}

[[noreturn]] void refuse(Capture& capture, Status status) {
  capture.invalidated = true;
  throw Error(status);
}

template <class Predicate>
void refuse_if_any(Predicate conflicts, Status status) {
  if (capture_count == 0) return;
  Lock lock = lock_graphs();
  bool found = false;
  for (const auto& entry : members()) {
    if (conflicts(entry.second)) found = entry.second.capture().invalidated = true;
  }
  require(!found, status);
}

bool blocks_legacy_stream(const Member& member, const Context& context) {
  return &member.stream->context == &context && member.stream->kind == Stream::Kind::kBlocking;
}

void depend_on(CapturePoint& point, void* node, const EdgeData& data) {
  if (std::find(point.nodes.begin(), point.nodes.end(), node) != point.nodes.end()) return;
  point.nodes.push_back(node);
  point.edges.push_back(data);
}

void drop_dependencies(CapturePoint& point) {
  for (const void* node : point.nodes) point.capture->loose_ends.erase(node);
  point.nodes.clear();
  point.edges.clear();
}

// `add` adds a node to a graph, given its dependencies.
template <class Add>
Node& extend(const Stream& stream, Add add) {
  CapturePoint& point = valid_member(stream).point;
  Graph& graph = Graph::find(point.capture->graph);
  Links dependencies;
  for (size_t index = 0; index < point.nodes.size(); ++index) {
    dependencies.push_back({&graph.node(point.nodes[index]), point.edges[index]});
  }
  Node& node = add(graph, dependencies);
  drop_dependencies(point);
  depend_on(point, node.handle, {});
  point.capture->loose_ends.insert(node.handle);
  return node;
}

Status judge_end(const Member& member) {
  const Capture& capture = member.capture();
  if (capture.mode != CaptureMode::kRelaxed && capture.thread != std::this_thread::get_id()) {
    return Status::kCaptureWrongThread;
  }
  if (capture.invalidated || !Graph::exists(capture.graph)) return Status::kCaptureInvalidated;
  size_t joined = 0;
  for (const void* node : member.point.nodes) joined += capture.loose_ends.count(node);
  return joined == capture.loose_ends.size() ? Status::kSuccess : Status::kCaptureUnjoined;
}

}  // namespace

void begin_capture(Stream& stream, CaptureMode mode, Graph* given, const Links& dependencies) {
  require(stream.kind != Stream::Kind::kLegacy, Status::kCaptureUnsupported);
  Lock lock = lock_graphs();
  require(!find_member(stream), Status::kIllegalState);
  Graph& graph = given ? *given : Graph::create();
  enrol(stream, std::make_shared<Capture>(Capture{++last_capture_id, mode, std::this_thread::get_id(),
                                                  &stream, graph.handle, !given}));
  ++graph.captures;
  ++capture_count;
  update_dependencies(stream, dependencies, false);
}

void* end_capture(Stream& stream) {
  Lock lock = lock_graphs();
  const Member* member = find_member(stream);
  require(member != nullptr, Status::kIllegalState);
  std::shared_ptr<Capture> capture = member->point.capture;
  if (capture->origin != &stream) refuse(*capture, Status::kCaptureUnmatched);
  Status status = judge_end(*member);
  capture->invalidated = status != Status::kSuccess;
  finish(capture);
  require(status == Status::kSuccess, status);
  return capture->graph;
}

std::optional<CaptureInfo> capture_info(const Stream& stream) {
  if (capture_count == 0) return std::nullopt;
  Lock lock = lock_graphs();
  if (stream.kind == Stream::Kind::kLegacy) {
    for (const auto& entry : members()) {
      require(!blocks_legacy_stream(entry.second, stream.context), Status::kCaptureImplicit);
    }
  }
  const Member* member = find_member(stream);
  if (!member) return std::nullopt;
  const Capture& capture = member->capture();
  return CaptureInfo{capture.invalidated, capture.id, capture.graph, &member->point};
}

Graph& captured_graph(const Stream& stream) { return Graph::find(valid_member(stream).capture().graph); }

void update_dependencies(Stream& stream, const Links& dependencies, bool replace) {
  CapturePoint& point = valid_member(stream).point;
  if (replace) drop_dependencies(point);
  for (const Link& dependency : dependencies) depend_on(point, dependency.node->handle, dependency.data);
}

void capture_work(Stream& stream, Work work) {
  Lock lock = lock_graphs();
  extend(stream, [&](Graph& graph, const Links& dependencies) -> Node& {
    return graph.add(share(std::move(work)), dependencies);
  });
}

std::shared_ptr<const CapturePoint> capture_point(const Stream& stream) {
  Lock lock = lock_graphs();
  return std::make_shared<const CapturePoint>(valid_member(stream).point);
}

void join_capture(Stream& stream, const CapturePoint& point) {
  Lock lock = lock_graphs();
  Member* member = find_member(stream);
  Capture& capture = *point.capture;
  if (capture.ended && member) refuse(member->capture(), Status::kCaptureIsolation);
  require(!capture.ended, Status::kCapturedEvent);
  if (stream.kind == Stream::Kind::kLegacy) refuse(capture, Status::kCaptureImplicit);
  if (member && &member->capture() != &capture) {
    capture.invalidated = true;
    refuse(member->capture(), Status::kCaptureMerge);
  }
  require(!capture.invalidated, Status::kCaptureInvalidated);
  if (!member) member = &enrol(stream, point.capture);
  for (size_t index = 0; index < point.nodes.size(); ++index) {
    depend_on(member->point, point.nodes[index], point.edges[index]);
  }
}

void* capture_allocation(Stream& stream, int ordinal, size_t size) {
  Lock lock = lock_graphs();
  Node& node = extend(stream, [&](Graph& graph, const Links& dependencies) -> Node& {
    return graph.add_allocation(ordinal, size, {}, dependencies);
  });
  return node.work->as<Allocate>()->allocation->base();
}

bool free_for_graphs(void* base, Stream& stream) {
  if (stream.capturing()) {
    Lock lock = lock_graphs();
    extend(stream, [&](Graph& graph, const Links& dependencies) -> Node& {
      return graph.add_free(base, dependencies);
    });
    return true;
  }
  stream.check_not_captured();
  std::shared_ptr<GraphAllocation> allocation = GraphAllocation::find(base);
  if (allocation) stream.submit(Release{allocation->free()});
  return allocation != nullptr;
}

void refuse_in_capture(const Stream& stream, Status status) {
  Lock lock = lock_graphs();
  refuse(valid_member(stream).capture(), status);
}

void refuse_captured_event(const CapturePoint& point) {
  Lock lock = lock_graphs();
  refuse(*point.capture, Status::kCapturedEvent);
}

void check_legacy_stream_use(const Context& context) {
  refuse_if_any([&](const Member& member) { return blocks_legacy_stream(member, context); },
                Status::kCaptureImplicit);
}

void check_context_wait(const Context& context) {
  refuse_if_any([&](const Member& member) { return &member.stream->context == &context; },
                Status::kCaptureUnsupported);
}

void check_unsafe_call() {
  auto forbids = [](const Member& member) {
    const Capture& capture = member.capture();
    auto own_mode = static_cast<CaptureMode>(this_thread().capture_mode);
    if (own_mode == CaptureMode::kRelaxed || capture.mode == CaptureMode::kRelaxed) return false;
    if (capture.thread == std::this_thread::get_id()) return true;
    return own_mode == CaptureMode::kGlobal && capture.mode == CaptureMode::kGlobal;
  };
  refuse_if_any(forbids, Status::kCaptureUnsupported);
}

void abandon_capture(Stream& stream) {
  if (!stream.capturing()) return;
  Lock lock = lock_graphs();
  const Member* member = find_member(stream);
  if (!member) return;
  // Libraries fork into a stream of their own and destroy it after the join, which does no harm.
  if (member->capture().origin != &stream) return dismiss(stream);
  member->capture().invalidated = true;
  finish(member->point.capture);
}

void abandon_captures(const Context& context) {
  Lock lock = lock_graphs();
  std::vector<std::shared_ptr<Stream>> streams;
  for (const auto& entry : members()) {
    if (&entry.second.stream->context == &context) streams.push_back(entry.second.stream);
  }
  for (const auto& stream : streams) abandon_capture(*stream);
}

}  // namespace pobi::graphs
