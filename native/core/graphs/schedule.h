// A graph as a few long commands on a few streams, so that a launch costs nothing for each node.
//
// Independent branches go to different *lanes*, which are streams, because one branch may wait for another
// through memory. A *segment* is a run of nodes in one lane that no other lane waits for the middle of:
//
//     A ─► B ─► C ─► E ─► F        lane 0:  [A]  [B C]  wait for D  [E F]
//     └──► D ────────┘             lane 1:  wait for A  [D]
//
// Lane 0 is the stream of the launch, and holds the first segment and the last. A chain is one segment.
#pragma once

#include <memory>
#include <vector>

#include "core/graphs/allocation.h"
#include "core/graphs/snapshot.h"

namespace pobi::graphs {

// A GPU has no more hardware queues than this. Further branches share lanes.
constexpr size_t kMaxLanes = 32;

struct Schedule {
  struct Segment {
    size_t lane;
    std::vector<size_t> awaited = {};  // earlier segments, of other lanes
    std::vector<Step> steps = {};
    SharedWork event_node = nullptr;  // in place of steps: a launch deals with events when it is submitted
  };

  std::vector<Segment> segments;  // in the order to submit them
  size_t lanes = 1;
  MemoryEffects memory;
  std::vector<std::shared_ptr<const void>> resources;  // what must last as long as a launch
};

std::shared_ptr<const Schedule> make_schedule(const Snapshot& snapshot);

}  // namespace pobi::graphs
