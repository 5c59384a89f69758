// An instantiated graph. Its updates change its snapshot, and the next launch makes a new schedule from that.
// Launches that are already queued keep the schedule that they had.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/graphs/schedule.h"

namespace pobi::graphs {

// Functions that take a Graph or a Node need the graph lock.
class ExecutableGraph {
 public:
  // The APIs' flags.
  static constexpr uint64_t kFreesOnLaunch = 1;
  static constexpr uint64_t kForDeviceLaunch = 4;
  static constexpr uint64_t kUsesNodePriority = 8;

  // Returns the handle, which lasts until `context` is reset.
  static void* instantiate(Graph& graph, Context& context, uint64_t flags);
  static std::shared_ptr<ExecutableGraph> find(const void* handle);
  ExecutableGraph(Snapshot snapshot, Context& context, uint64_t flags);

  void upload();
  void launch(Stream& stream);

  void update(const Graph& graph);
  void set_work(const Node& node, SharedWork work);
  void set_child(const Node& node, const Graph& child);
  void set_enabled(const Node& node, bool enabled);
  bool is_enabled(const Node& node);

  const uint64_t flags;

 private:
  void index_items(Snapshot& snapshot);
  Snapshot::Item& item_of(const Node& node);
  Snapshot::Item& switchable_item_of(const Node& node);
  std::shared_ptr<const Schedule> current_schedule();
  void submit_segments(const std::shared_ptr<const Schedule>& schedule, Stream& stream);

  Context& context_;

  std::mutex contents_mutex_;
  Snapshot snapshot_;
  std::unordered_map<const void*, Snapshot::Item*> items_;  // by the node's handle
  std::shared_ptr<const Schedule> schedule_;                // null after an update

  // A launch may pause for a full queue, and must not hold up updates then.
  std::mutex launch_mutex_;
  std::vector<std::shared_ptr<Stream>> side_lanes_;
  std::vector<Point> segment_ends_;
  Point last_launch_;
};

}  // namespace pobi::graphs
