#include "core/graphs/executable_graph.h"

#include "core/context.h"
#include "core/event.h"
#include "core/graphs/update.h"
#include "core/handles.h"

namespace pobi::graphs {
namespace {

bool is_linear_copy(const Work& work) { return work.command<Copy>()->extent.rows() == 1; }

// Returns the point at which the node is done.
Point submit_event_node(const Work& work, Stream& lane) {
  if (const auto* record = work.as<EventRecord>()) {
    record->event->submit_record(lane);
  } else {
    work.as<EventWait>()->event->submit_wait(lane);
  }
  return lane.submit(Wait{});
}

}  // namespace

void* ExecutableGraph::instantiate(Graph& graph, Context& context, uint64_t flags) {
  require((flags & ~(kFreesOnLaunch | kForDeviceLaunch | kUsesNodePriority)) == 0);
  require(!(flags & kFreesOnLaunch && flags & kForDeviceLaunch));
  if (graph.is_unique()) require(graph.instance.expired() && !graph.is_embedded(), Status::kNotSupported);
  auto executable = std::make_shared<ExecutableGraph>(take_snapshot(graph), context, flags);
  graph.instance = executable;
  return handles<ExecutableGraph>().add(std::move(executable), &context);
}

std::shared_ptr<ExecutableGraph> ExecutableGraph::find(const void* handle) {
  return handles<ExecutableGraph>().get(handle, Status::kInvalidValue);
}

ExecutableGraph::ExecutableGraph(Snapshot snapshot, Context& context, uint64_t flags)
    : flags(flags), context_(context), snapshot_(std::move(snapshot)), schedule_(make_schedule(snapshot_)) {
  index_items(snapshot_);
}

void ExecutableGraph::index_items(Snapshot& snapshot) {
  for (Snapshot::Item& item : snapshot.items) {
    items_[item.node] = &item;
    for (Snapshot& body : item.bodies) index_items(body);
  }
}

std::shared_ptr<const Schedule> ExecutableGraph::current_schedule() {
  std::lock_guard lock(contents_mutex_);
  if (!schedule_) schedule_ = make_schedule(snapshot_);
  return schedule_;
}

void ExecutableGraph::upload() { current_schedule()->memory.back(); }

void ExecutableGraph::submit_segments(const std::shared_ptr<const Schedule>& schedule, Stream& stream) {
  while (side_lanes_.size() + 1 < schedule->lanes) {
    side_lanes_.push_back(std::make_shared<Stream>(context_, Stream::Kind::kNonBlocking));
  }
  segment_ends_.clear();
  for (const Schedule::Segment& segment : schedule->segments) {
    Stream& lane = segment.lane == 0 ? stream : *side_lanes_[segment.lane - 1];
    for (size_t awaited : segment.awaited) lane.submit(Wait{segment_ends_[awaited]});
    segment_ends_.push_back(segment.event_node ? submit_event_node(*segment.event_node, lane)
                                               : lane.submit(Sequence{{schedule, &segment.steps}}));
  }
  last_launch_ = segment_ends_.back();
}

void ExecutableGraph::launch(Stream& stream) {
  stream.check_not_captured();
  std::lock_guard lock(launch_mutex_);
  std::shared_ptr<const Schedule> schedule = current_schedule();
  std::shared_ptr<void> memory;
  if (!schedule->memory.empty()) memory = schedule->memory.apply(flags & kFreesOnLaunch);

  auto exclusive = stream.exclude_other_threads();
  if (last_launch_.stream.get() != &stream && !last_launch_.reached()) stream.submit(Wait{last_launch_});
  submit_segments(schedule, stream);
  if (memory) stream.submit(Release{std::move(memory)});
}

void ExecutableGraph::update(const Graph& graph) {
  Snapshot newer = take_snapshot(graph);
  std::lock_guard lock(contents_mutex_);
  update_snapshot(snapshot_, newer, flags & kUsesNodePriority);
  schedule_ = nullptr;
}

Snapshot::Item& ExecutableGraph::item_of(const Node& node) {
  auto entry = items_.find(node.handle);
  require(entry != items_.end());
  return *entry->second;
}

void ExecutableGraph::set_work(const Node& node, SharedWork work) {
  std::lock_guard lock(contents_mutex_);
  Snapshot::Item& item = item_of(node);
  require(judge_change(*item.work, *work, false) == Verdict::kAllowed);
  if (work->type() == NodeType::kCopy) require(is_linear_copy(*item.work) && is_linear_copy(*work));
  item.work = std::move(work);
  schedule_ = nullptr;
}

void ExecutableGraph::set_child(const Node& node, const Graph& child) try {
  Snapshot newer = take_snapshot(child);
  std::lock_guard lock(contents_mutex_);
  Snapshot::Item& item = item_of(node);
  require(item.work->type() == NodeType::kChild);
  update_snapshot(item.bodies[0], newer, flags & kUsesNodePriority);
  schedule_ = nullptr;
} catch (const RefusedUpdate&) {
  throw Error(Status::kInvalidValue);
}

Snapshot::Item& ExecutableGraph::switchable_item_of(const Node& node) {
  NodeType type = node.work->type();
  require(type == NodeType::kKernel || type == NodeType::kCopy || type == NodeType::kFill);
  return item_of(node);
}

void ExecutableGraph::set_enabled(const Node& node, bool enabled) {
  std::lock_guard lock(contents_mutex_);
  if (std::exchange(switchable_item_of(node).enabled, enabled) != enabled) schedule_ = nullptr;
}

bool ExecutableGraph::is_enabled(const Node& node) {
  std::lock_guard lock(contents_mutex_);
  return switchable_item_of(node).enabled;
}

}  // namespace pobi::graphs
