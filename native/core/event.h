#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/commands.h"

namespace pobi {

class Context;
class SharedEvent;

class Event {
 public:
  Event(Context& context, bool timed, std::shared_ptr<SharedEvent> shared = nullptr)
      : shared(std::move(shared)), context_(context), timed_(timed) {}

  void record(Stream& stream);

  // These refer to the latest record at the time of the call. An event never recorded has happened.
  bool happened() const;
  void synchronize() const;
  void hold_up(Stream& stream) const;

  // kNotReady unless both have happened.
  static Status elapsed(const Event& start, const Event& end, float& milliseconds);

  const std::shared_ptr<SharedEvent> shared;  // of an interprocess event

 private:
  struct Mark {
    Point point;
    std::shared_ptr<std::atomic<uint64_t>> time_ns;
  };

  Mark latest() const;

  Context& context_;
  const bool timed_;
  mutable std::mutex mutex_;
  Mark latest_;
};

}  // namespace pobi
