// The memory of allocation nodes. Its address is fixed when the node is made. It is *backed*, and counted,
// from a launch or an upload until a trim, and *live* from a launch that does not free it until something
// else does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

namespace pobi::graphs {

class GraphAllocation : public std::enable_shared_from_this<GraphAllocation> {
 public:
  static std::shared_ptr<GraphAllocation> create(int ordinal, size_t size, const void* owner);

  // Null if no allocation node gave out `base`.
  static std::shared_ptr<GraphAllocation> find(const void* base);

  GraphAllocation(int ordinal, size_t size, const void* owner);
  ~GraphAllocation();

  char* base() const { return static_cast<char*>(storage_.get()); }

  // Ends the allocation's life. Keep the result for as long as work may still touch the memory.
  std::shared_ptr<void> free();

  const int ordinal;
  const size_t size;
  const void* const owner;  // the handle of the graph with the allocation node

  // Where its free nodes are. The graph lock guards this.
  enum class FreedBy { kNobody, kOwner, kOthers };
  FreedBy freed_by = FreedBy::kNobody;

 private:
  friend class MemoryEffects;
  friend void trim_memory(int ordinal);

  std::shared_ptr<void> use();
  void set_backed(bool backed);

  const std::shared_ptr<void> storage_;
  bool backed_ = false;
  std::weak_ptr<void> use_;     // shared by all who need the contents; it keeps this object alive
  std::shared_ptr<void> live_;  // the program's share of `use_`
};

// What one launch does to allocations, all told.
class MemoryEffects {
 public:
  // Call these in the order in which the nodes run.
  void allocate(const std::shared_ptr<GraphAllocation>& allocation);
  void free(const std::shared_ptr<GraphAllocation>& allocation);

  bool empty() const { return effects_.empty(); }
  void back() const;

  // Makes the changes, or throws and makes none. Keep the result until the launch is done.
  std::shared_ptr<void> apply(bool frees_first) const;

 private:
  struct Effect {
    bool allocates = false;
    bool stays_live = false;
  };

  std::map<std::shared_ptr<GraphAllocation>, Effect> effects_;
};

// Gives the device back the pages of allocations that are neither live nor in a queued launch.
void trim_memory(int ordinal);

// Graphs reserve no more than they use, but a program resets the two high marks separately.
struct MemoryFootprint {
  uint64_t current = 0;
  uint64_t used_high = 0;
  uint64_t reserved_high = 0;
};

MemoryFootprint memory_footprint(int ordinal);
void reset_high_mark(int ordinal, uint64_t MemoryFootprint::* mark);

}  // namespace pobi::graphs
