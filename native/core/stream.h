// Streams, and the threads that run their commands.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/commands.h"

namespace pobi {

class Context;

class Stream : public std::enable_shared_from_this<Stream> {
 public:
  enum class Kind {
    kLegacy,  // it waits for the context's blocking streams, and they wait for it
    kBlocking,
    kNonBlocking,
    kRecording,  // it only keeps its commands, in `recorded`
  };

  Stream(Context& context, Kind kind, int priority = 0);

  // Returns the point at which the command is done. If the stream is `capturing`, the command is kept for
  // later and the point is the distant past.
  Point submit(Command command);

  // The same for a command whose end nobody waits for, so that a device need not stop after it. The point
  // may then be reached only with later commands: ask about it, but do not wait for it.
  Point post(Command command);

  // For the core's own streams. It neither captures nor pauses.
  Point enqueue(Command command);

  // While the result is held, the calling thread's commands follow each other with nothing between them.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> exclude_other_threads();

  // A command that is captured may run many times, long after the call. So it must not hold a snapshot of
  // the program's memory, and its caller must not wait for it.
  bool capturing() const { return captured_ || kind == Kind::kRecording; }
  void set_captured(bool captured) { captured_ = captured; }

  // For what cannot be captured. Throws if the stream is in a capture, or would wait for one that is.
  void check_not_captured() const;

  // What a synchronisation waits for. For the legacy stream that includes the blocking streams.
  std::vector<Point> outstanding();

  bool idle();
  void synchronize();

  Context& context;
  const Kind kind;
  std::atomic<int> priority;  // reported back, and otherwise only a hint
  const uint64_t id;

  // More hints that are reported back: the bytes of each attribute that has been set, by its id.
  std::mutex attributes_mutex;
  std::map<int, std::string> attributes;

  std::vector<Command> recorded;

 private:
  friend class Scheduler;
  friend struct Point;

  static constexpr uint64_t kNever = UINT64_MAX;

  struct Entry {
    Command command;
    bool is_awaited;  // there is a Point at its end
  };

  Point add(Command command, bool is_awaited);
  void capture(Command command);

  std::atomic<bool> captured_{false};
  std::recursive_mutex submitting_;

  // The scheduler's lock guards the rest. `completed_` may also be read without it.
  std::deque<Entry> queue_;
  uint64_t submitted_ = 0;
  std::atomic<uint64_t> completed_{0};
  uint64_t legacy_count_awaited_ = 0;
  std::vector<std::pair<uint64_t, std::shared_ptr<Stream>>> parked_;  // streams that wait for a count of ours
  std::condition_variable progress_;
  uint64_t wake_hosts_at_ = kNever;
};

// The end of each stream of `context` that has work, or of every context if it is null.
std::vector<Point> outstanding_work(const Context* context);

// Makes all that is submitted to `context` from now on wait for `point`.
void hold_up_context(const Context& context, Point point);

}  // namespace pobi
