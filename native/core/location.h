// Where memory is, or who uses it.
#pragma once

#include <algorithm>
#include <map>
#include <tuple>

namespace pobi {

struct Location {
  enum class Kind { kNone, kDevice, kHost, kHostNode };  // numbered as in CUDA

  Kind kind = Kind::kNone;
  int id = 0;  // a device's ordinal or a NUMA node, and otherwise zero

  static Location of_device(int ordinal) { return {Kind::kDevice, ordinal}; }

  bool is_device() const { return kind == Kind::kDevice; }
  bool is_host() const { return kind == Kind::kHost || kind == Kind::kHostNode; }
  bool operator==(const Location& other) const { return kind == other.kind && id == other.id; }
  bool operator<(const Location& other) const { return std::tie(kind, id) < std::tie(other.kind, other.id); }
};

enum class Access { kNone, kRead, kReadWrite };

// Who may do what with some memory. The host is one user, whichever node is named.
class Permissions {
 public:
  void grant(Location user, Access access) { granted_[key(user)] = access; }

  Access of(Location user) const {
    auto found = granted_.find(key(user));
    return found == granted_.end() ? Access::kNone : found->second;
  }

  Access widest() const {
    Access widest = Access::kNone;
    for (const auto& entry : granted_) widest = std::max(widest, entry.second);
    return widest;
  }

 private:
  static int key(Location user) { return user.is_device() ? user.id : -1; }

  std::map<int, Access> granted_;
};

}  // namespace pobi
