#include "core/event.h"

#include "core/context.h"
#include "core/shared_event.h"
#include "core/stream.h"

namespace pobi {

Event::Mark Event::latest() const {
  std::lock_guard lock(mutex_);
  return latest_;
}

void Event::record(Stream& stream) {
  require(&stream.context == &context_, Status::kInvalidHandle);
  if (shared) shared->record(stream);
  auto time_ns = std::make_shared<std::atomic<uint64_t>>(0);
  Point point = stream.submit(Record{time_ns});
  std::lock_guard lock(mutex_);
  latest_ = {std::move(point), std::move(time_ns)};
}

bool Event::happened() const {
  bool reached = shared ? shared->happened() : latest().point.reached();
  context_.check();
  return reached;
}

void Event::synchronize() const {
  if (shared) return shared->synchronize(context_);
  context_.wait_for({latest().point});
}

void Event::hold_up(Stream& stream) const {
  if (shared) return shared->hold_up(stream);
  Point point = latest().point;
  if (!point.reached()) stream.submit(Wait{std::move(point)});
}

Status Event::elapsed(const Event& start, const Event& end, float& milliseconds) {
  Mark first = start.latest();
  Mark second = end.latest();
  end.context_.check();
  require(start.timed_ && end.timed_ && first.time_ns && second.time_ns, Status::kInvalidHandle);
  if (!first.point.reached() || !second.point.reached()) return Status::kNotReady;
  milliseconds = static_cast<float>(static_cast<int64_t>(*second.time_ns - *first.time_ns) * 1e-6);
  return Status::kSuccess;
}

}  // namespace pobi
