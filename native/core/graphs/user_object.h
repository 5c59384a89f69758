// A resource of the program's that lasts until no graph or queued launch needs it.
#pragma once

#include <cstdint>
#include <memory>

#include "core/commands.h"

namespace pobi::graphs {

// All but the destructor need the graph lock.
class UserObject : public std::enable_shared_from_this<UserObject> {
 public:
  // Returns the handle.
  static void* create(HostCall destroy, unsigned references);
  static std::shared_ptr<UserObject> find(const void* handle);

  explicit UserObject(HostCall destroy) : destroy_(destroy) {}
  ~UserObject();

  // These count the program's own references. Graphs hold theirs as shared pointers.
  void retain(unsigned count);
  void release(unsigned count);

 private:
  const HostCall destroy_;
  void* handle_ = nullptr;
  uint64_t references_ = 0;
  std::shared_ptr<UserObject> self_;  // set while the program has references
};

void check_reference_count(unsigned count);

}  // namespace pobi::graphs
