#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/commands.h"

namespace pobi {

class Context;
class SharedEvent;

namespace graphs {
struct CapturePoint;
}

class Event {
 public:
  Event(Context& context, bool timed, std::shared_ptr<SharedEvent> shared = nullptr)
      : shared(std::move(shared)), context_(context), timed_(timed) {}

  // In a stream that is being captured, this only notes the place, for `hold_up` to fork or join there.
  void record(Stream& stream);

  // These refer to the latest record at the time of the call. An event never recorded has happened.
  bool happened() const;
  void synchronize() const;
  void hold_up(Stream& stream) const;

  // What the event nodes of a graph do at each launch. The stream may be of any context.
  void submit_record(Stream& stream);
  void submit_wait(Stream& stream) const;

  // kNotReady unless both have happened.
  static Status elapsed(const Event& start, const Event& end, float& milliseconds);

  const std::shared_ptr<SharedEvent> shared;  // of an interprocess event

 private:
  struct Mark {
    Point point;
    std::shared_ptr<std::atomic<uint64_t>> time_ns;
  };

  Mark latest() const;
  std::shared_ptr<const graphs::CapturePoint> captured() const;
  void check_not_captured() const;

  Context& context_;
  const bool timed_;
  mutable std::mutex mutex_;
  Mark latest_;
  std::shared_ptr<const graphs::CapturePoint> captured_;  // set if the latest record was captured
};

}  // namespace pobi
