#include "core/graphs/update.h"

#include <tuple>

namespace pobi::graphs {
namespace {

using Item = Snapshot::Item;

Verdict judge_kernel(const Work& older, const Work& newer, bool priorities_are_fixed) {
  const Operation& before = *older.as<Operation>();
  const Operation& after = *newer.as<Operation>();
  if (before.context != after.context) return Verdict::kFunctionChanged;
  if (older.command<Launch>()->geometry.cooperative != newer.command<Launch>()->geometry.cooperative) {
    return Verdict::kAttributesChanged;
  }
  if (priorities_are_fixed && before.priority != after.priority) return Verdict::kAttributesChanged;
  return Verdict::kAllowed;
}

bool keeps_operands(const Operation& older, const Operation& newer) {
  return older.to_ordinal == newer.to_ordinal && older.from_ordinal == newer.from_ordinal;
}

// Only a fill of one row may change its size.
bool keeps_shape(const Fill& older, const Fill& newer) {
  if (older.extent.rows() == 1) return newer.extent.rows() == 1;
  auto shape = [](const Fill& fill) {
    return std::tie(fill.extent.width, fill.extent.height, fill.extent.depth, fill.to.pitch,
                    fill.element_size);
  };
  return shape(older) == shape(newer);
}

bool keeps_parameters(const Work& older, const Work& newer) {
  switch (older.type()) {
    case NodeType::kFill:
      if (!keeps_shape(*older.command<Fill>(), *newer.command<Fill>())) return false;
      [[fallthrough]];
    case NodeType::kCopy: return keeps_operands(*older.as<Operation>(), *newer.as<Operation>());
    case NodeType::kConditional: return older.as<Conditional>()->kind == newer.as<Conditional>()->kind;
    default: return true;
  }
}

std::vector<size_t> exits_of(const Snapshot& snapshot) {
  std::vector<size_t> exits;
  for (size_t position = 0; position < snapshot.items.size(); ++position) {
    if (snapshot.items[position].is_exit) exits.push_back(position);
  }
  return exits;
}

// Pairs the exits in order, and then the dependencies of paired items in order.
class Pairing {
 public:
  Pairing(const Snapshot& older, const Snapshot& newer)
      : older_(older), newer_(newer), to_older_(newer.items.size(), kNone), taken_(older.items.size()) {
    if (older.items.size() != newer.items.size()) throw RefusedUpdate(Verdict::kTopologyChanged);
    pair_exits();
    while (!pending_.empty()) {
      size_t position = pending_.back();
      pending_.pop_back();
      pair_dependencies(older.items[to_older_[position]], newer.items[position]);
    }
  }

  size_t older_position(size_t newer_position) const { return to_older_[newer_position]; }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  // False if either is already paired with something else.
  bool pair(size_t older, size_t newer) {
    if (to_older_[newer] != kNone || taken_[older]) return to_older_[newer] == older;
    to_older_[newer] = older;
    taken_[older] = true;
    pending_.push_back(newer);
    return true;
  }

  void pair_exits() {
    std::vector<size_t> older = exits_of(older_);
    std::vector<size_t> newer = exits_of(newer_);
    if (older.size() != newer.size()) {
      throw RefusedUpdate(Verdict::kTopologyChanged, newer_.items[newer.back()].node);
    }
    for (size_t index = 0; index < older.size(); ++index) pair(older[index], newer[index]);
  }

  void pair_dependencies(const Item& older, const Item& newer) {
    if (older.dependencies.size() != newer.dependencies.size()) {
      throw RefusedUpdate(Verdict::kTopologyChanged, newer.node);
    }
    for (size_t index = 0; index < older.dependencies.size(); ++index) {
      const Snapshot::Dependency& before = older.dependencies[index];
      const Snapshot::Dependency& after = newer.dependencies[index];
      if (before.data == after.data && pair(before.item, after.item)) continue;
      throw RefusedUpdate(Verdict::kTopologyChanged, newer.node, newer_.items[after.item].node);
    }
  }

  const Snapshot& older_;
  const Snapshot& newer_;
  std::vector<size_t> to_older_;
  std::vector<bool> taken_;
  std::vector<size_t> pending_;
};

struct Changes {
  std::vector<std::pair<Snapshot*, const Snapshot*>> snapshots;
  std::vector<std::pair<Item*, const Item*>> items;
};

void gather_changes(Snapshot& older, const Snapshot& newer, bool priorities_are_fixed, Changes& changes) {
  Pairing pairing(older, newer);
  changes.snapshots.emplace_back(&older, &newer);
  for (size_t position = 0; position < newer.items.size(); ++position) {
    Item& before = older.items[pairing.older_position(position)];
    const Item& after = newer.items[position];
    Verdict verdict = judge_change(*before.work, *after.work, priorities_are_fixed);
    if (verdict != Verdict::kAllowed) throw RefusedUpdate(verdict, after.node);
    if (before.bodies.size() != after.bodies.size()) {
      throw RefusedUpdate(Verdict::kParametersChanged, after.node);
    }
    changes.items.emplace_back(&before, &after);
    for (size_t body = 0; body < after.bodies.size(); ++body) {
      gather_changes(before.bodies[body], after.bodies[body], priorities_are_fixed, changes);
    }
  }
}

}  // namespace

Verdict judge_change(const Work& older, const Work& newer, bool priorities_are_fixed) {
  if (older.type() != newer.type()) return Verdict::kTypeChanged;
  if (older.type() == NodeType::kKernel) return judge_kernel(older, newer, priorities_are_fixed);
  return keeps_parameters(older, newer) ? Verdict::kAllowed : Verdict::kParametersChanged;
}

void update_snapshot(Snapshot& older, const Snapshot& newer, bool priorities_are_fixed) {
  Changes changes;
  gather_changes(older, newer, priorities_are_fixed, changes);
  for (auto [before, after] : changes.items) before->work = after->work;
  for (auto [before, after] : changes.snapshots) {
    before->conditions = after->conditions;
    before->user_objects = after->user_objects;
  }
}

}  // namespace pobi::graphs
