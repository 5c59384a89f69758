#include "core/graphs/schedule.h"

#include <algorithm>
#include <array>

namespace pobi::graphs {
namespace {

using Item = Snapshot::Item;

// For each lane, how many of its tasks are certain to be done.
using Progress = std::array<uint32_t, kMaxLanes>;

// A node with its place. Child graphs are laid out among their parent's nodes.
struct Task {
  const Item* item;  // null where it only gathers dependencies
  size_t lane;
  Progress progress;            // once it is done
  std::vector<size_t> awaited;  // tasks of other lanes
  bool is_awaited = false;
  size_t segment = 0;
};

bool is_event_node(const Item* item) {
  return item && (item->work->as<EventRecord>() || item->work->as<EventWait>());
}

void merge(Progress& progress, const Progress& other) {
  for (size_t lane = 0; lane < kMaxLanes; ++lane) progress[lane] = std::max(progress[lane], other[lane]);
}

class Layout {
 public:
  explicit Layout(const Snapshot& snapshot) {
    tasks.reserve(snapshot.items.size() + 2);
    add_graph(snapshot, add(nullptr, {}));
  }

  std::vector<Task> tasks;  // each after its dependencies

 private:
  // Returns a task that follows all of the graph.
  size_t add_graph(const Snapshot& snapshot, size_t start) {
    std::vector<size_t> task_of(snapshot.items.size());
    std::vector<size_t> exits{start};
    std::vector<size_t> dependencies;
    for (size_t position : snapshot.order) {
      const Item& item = snapshot.items[position];
      dependencies.clear();
      for (const auto& dependency : item.dependencies) dependencies.push_back(task_of[dependency.item]);
      if (dependencies.empty()) dependencies.push_back(start);
      bool is_child = item.work->as<Child>();
      size_t task = add(is_child ? nullptr : &item, dependencies);
      task_of[position] = is_child ? add_graph(item.bodies[0], task) : task;
      if (item.is_exit) exits.push_back(task_of[position]);
    }
    return add(nullptr, exits);
  }

  // The first lane that holds only the task's ancestors, so that it waits for nothing needlessly.
  size_t choose_lane(const Progress& ancestors) {
    for (size_t lane = 0; lane < kMaxLanes; ++lane) {
      if (ancestors[lane] == lanes_[lane][lane]) return lane;
    }
    return shared_lanes_++ % kMaxLanes;
  }

  size_t add(const Item* item, const std::vector<size_t>& dependencies) {
    Progress ancestors{};
    for (size_t dependency : dependencies) merge(ancestors, tasks[dependency].progress);
    size_t lane = choose_lane(ancestors);
    Progress& progress = lanes_[lane];
    std::vector<size_t> awaited;
    for (size_t dependency : dependencies) {
      Task& other = tasks[dependency];
      if (progress[other.lane] >= other.progress[other.lane]) continue;
      awaited.push_back(dependency);
      other.is_awaited = true;
      merge(progress, other.progress);
    }
    ++progress[lane];
    tasks.push_back({item, lane, progress, std::move(awaited)});
    return tasks.size() - 1;
  }

  std::array<Progress, kMaxLanes> lanes_{};  // at the end of each lane
  size_t shared_lanes_ = 0;
};

void add_steps(const Item& item, std::vector<Step>& steps);

void add_steps(const Snapshot& snapshot, std::vector<Step>& steps) {
  for (size_t position : snapshot.order) add_steps(snapshot.items[position], steps);
}

Step branch_step(const Conditional& conditional, const std::vector<Snapshot>& bodies) {
  Branch branch{conditional.kind, conditional.condition->word(), {}};
  for (const Snapshot& body : bodies) {
    auto steps = std::make_shared<std::vector<Step>>();
    add_steps(body, *steps);
    branch.bodies.push_back({std::move(steps)});
  }
  return {&conditional.condition->context, std::make_shared<const Command>(std::move(branch))};
}

void add_steps(const Item& item, std::vector<Step>& steps) {
  if (!item.enabled) return;
  if (const auto* operation = item.work->as<Operation>()) {
    steps.push_back({operation->context, {item.work, &operation->command}});
  } else if (const auto* conditional = item.work->as<Conditional>()) {
    steps.push_back(branch_step(*conditional, item.bodies));
  } else if (item.work->as<Child>()) {
    add_steps(item.bodies[0], steps);
  }
}

// Takes what the graph owns, and has the first segment give conditions their default values.
void add_resources(const Snapshot& snapshot, Schedule& schedule) {
  for (const auto& object : snapshot.user_objects) schedule.resources.push_back(object);
  for (const auto& condition : snapshot.conditions) {
    schedule.resources.push_back(condition);
    if (!condition->resets) continue;
    auto reset = std::make_shared<const Command>(condition->reset());
    schedule.segments.front().steps.push_back({&condition->context, std::move(reset)});
  }
  for (const Item& item : snapshot.items) {
    for (const Snapshot& body : item.bodies) add_resources(body, schedule);
  }
}

void add_item(const Item& item, Schedule::Segment& segment, MemoryEffects& memory) {
  if (is_event_node(&item)) segment.event_node = item.work;
  if (const auto* allocate = item.work->as<Allocate>()) memory.allocate(allocate->allocation);
  if (const auto* free = item.work->as<Free>()) memory.free(free->allocation);
  add_steps(item, segment.steps);
}

}  // namespace

std::shared_ptr<const Schedule> make_schedule(const Snapshot& snapshot) {
  auto schedule = std::make_shared<Schedule>();
  auto& segments = schedule->segments;
  segments.push_back({0});
  add_resources(snapshot, *schedule);

  constexpr size_t kNone = SIZE_MAX;
  std::array<size_t, kMaxLanes> open;  // the segment that each lane can still extend
  open.fill(kNone);
  open[0] = 0;
  Layout layout(snapshot);
  for (Task& task : layout.tasks) {
    bool stands_alone = is_event_node(task.item);
    if (open[task.lane] == kNone || !task.awaited.empty() || stands_alone) {
      open[task.lane] = segments.size();
      segments.push_back({task.lane});
      for (size_t awaited : task.awaited) segments.back().awaited.push_back(layout.tasks[awaited].segment);
    }
    task.segment = open[task.lane];
    if (task.item) add_item(*task.item, segments[task.segment], schedule->memory);
    if (task.is_awaited || stands_alone) open[task.lane] = kNone;
    schedule->lanes = std::max(schedule->lanes, task.lane + 1);
  }
  return schedule;
}

}  // namespace pobi::graphs
