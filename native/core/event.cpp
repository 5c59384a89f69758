#include "core/event.h"

#include "core/context.h"
#include "core/graphs/capture.h"
#include "core/shared_event.h"
#include "core/stream.h"

namespace pobi {

Event::Mark Event::latest() const {
  std::lock_guard lock(mutex_);
  return latest_;
}

std::shared_ptr<const graphs::CapturePoint> Event::captured() const {
  std::lock_guard lock(mutex_);
  return captured_;
}

void Event::check_not_captured() const {
  if (auto point = captured()) graphs::refuse_captured_event(*point);
}

void Event::record(Stream& stream) {
  require(&stream.context == &context_, Status::kInvalidHandle);
  if (!stream.capturing()) return submit_record(stream);
  auto point = graphs::capture_point(stream);
  std::lock_guard lock(mutex_);
  captured_ = std::move(point);
}

void Event::submit_record(Stream& stream) {
  if (shared) shared->record(stream);
  auto time_ns = std::make_shared<std::atomic<uint64_t>>(0);
  Point point = stream.submit(Record{time_ns});
  std::lock_guard lock(mutex_);
  latest_ = {std::move(point), std::move(time_ns)};
  captured_ = nullptr;
}

bool Event::happened() const {
  check_not_captured();
  graphs::check_unsafe_call();
  bool reached = shared ? shared->happened() : latest().point.reached();
  context_.check();
  return reached;
}

void Event::synchronize() const {
  check_not_captured();
  graphs::check_unsafe_call();
  if (shared) return shared->synchronize(context_);
  context_.wait_for({latest().point});
}

void Event::hold_up(Stream& stream) const {
  if (auto point = captured()) return graphs::join_capture(stream, *point);
  if (stream.capturing()) {
    if (latest().time_ns) graphs::refuse_in_capture(stream, Status::kCaptureIsolation);
    return;
  }
  stream.check_not_captured();
  submit_wait(stream);
}

void Event::submit_wait(Stream& stream) const {
  if (shared) return shared->hold_up(stream);
  Point point = latest().point;
  if (!point.reached()) stream.submit(Wait{std::move(point)});
}

Status Event::elapsed(const Event& start, const Event& end, float& milliseconds) {
  start.check_not_captured();
  end.check_not_captured();
  Mark first = start.latest();
  Mark second = end.latest();
  end.context_.check();
  require(&start.context_ == &end.context_, Status::kInvalidHandle);
  require(start.timed_ && end.timed_ && first.time_ns && second.time_ns, Status::kInvalidHandle);
  if (!first.point.reached() || !second.point.reached()) return Status::kNotReady;
  milliseconds = static_cast<float>(static_cast<int64_t>(*second.time_ns - *first.time_ns) * 1e-6);
  return Status::kSuccess;
}

}  // namespace pobi
