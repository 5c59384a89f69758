// The rules for changing an executable graph. We could allow any change, but a program that relied on that
// would fail on a GPU, so we refuse what CUDA's documentation says it refuses.
#pragma once

#include "core/graphs/snapshot.h"

namespace pobi::graphs {

// Numbered as in the APIs.
enum class Verdict {
  kAllowed = 0,
  kTopologyChanged = 2,
  kTypeChanged = 3,
  kParametersChanged = 5,
  kFunctionChanged = 7,
  kAttributesChanged = 8,
};

struct RefusedUpdate : Error {
  explicit RefusedUpdate(Verdict verdict, void* node = nullptr, void* from_node = nullptr)
      : Error(Status::kGraphUpdateFailed), verdict(verdict), node(node), from_node(from_node) {}

  Verdict verdict;
  void* node;  // these are of the newer graph
  void* from_node;
};

Verdict judge_change(const Work& older, const Work& newer, bool priorities_are_fixed);

// Gives each item of `older` the work of its counterpart, or throws and changes nothing. The items keep
// their handles and whether they are enabled.
void update_snapshot(Snapshot& older, const Snapshot& newer, bool priorities_are_fixed);

}  // namespace pobi::graphs
