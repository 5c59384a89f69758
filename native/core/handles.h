// The opaque handles that programs hold. They are serial numbers and not addresses, so a stale or invented
// handle is an error and never reaches another object.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/immortal.h"
#include "core/status.h"

namespace pobi {

inline void* new_handle() {
  // Far from where code is loaded: some calls take either a handle or a host function's address.
  static std::atomic<uintptr_t> next{uintptr_t{1} << 44};
  return reinterpret_cast<void*>(next += 16);
}

template <class T>
class HandleTable {
 public:
  // `owner` is what the object goes away with.
  void* add(std::shared_ptr<T> object, const void* owner = nullptr) {
    void* handle = new_handle();
    std::lock_guard lock(mutex_);
    entries_[handle] = {std::move(object), owner};
    return handle;
  }

  std::shared_ptr<T> find(const void* handle) const {
    std::lock_guard lock(mutex_);
    auto entry = entries_.find(handle);
    return entry == entries_.end() ? nullptr : entry->second.object;
  }

  std::shared_ptr<T> get(const void* handle, Status otherwise = Status::kInvalidHandle) const {
    std::shared_ptr<T> object = find(handle);
    require(object != nullptr, otherwise);
    return object;
  }

  std::shared_ptr<T> remove(const void* handle, Status otherwise = Status::kInvalidHandle) {
    std::lock_guard lock(mutex_);
    auto entry = entries_.extract(handle);
    require(!entry.empty(), otherwise);
    return std::move(entry.mapped().object);
  }

  // Returns the objects, so that they are destroyed outside the lock.
  std::vector<std::shared_ptr<T>> remove_owned_by(const void* owner) {
    std::vector<std::shared_ptr<T>> removed;
    std::lock_guard lock(mutex_);
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      if (entry->second.owner != owner) {
        ++entry;
        continue;
      }
      removed.push_back(std::move(entry->second.object));
      entry = entries_.erase(entry);
    }
    return removed;
  }

 private:
  struct Entry {
    std::shared_ptr<T> object;
    const void* owner;
  };

  mutable std::mutex mutex_;
  std::unordered_map<const void*, Entry> entries_;
};

template <class T>
HandleTable<T>& handles() {
  return immortal<HandleTable<T>>();
}

}  // namespace pobi
