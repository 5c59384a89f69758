// The threads that help a stream's own thread with work that can be split.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace pobi::cpu {

// Numbered items, which threads claim in increasing order.
class Job {
 public:
  struct Chunk {
    uint64_t begin;
    uint64_t end;
  };

  Job(uint64_t size, uint64_t max_chunk, uint32_t threads)
      : size_(size), max_chunk_(max_chunk), threads_(threads) {}

  // Claims chunks and does them until none is left. `processor` is below the device's processor count.
  virtual void work(uint32_t processor) noexcept = 0;

  std::optional<Chunk> claim();
  uint64_t claimed() const { return next_.load(std::memory_order_relaxed); }
  uint64_t unclaimed() const { return size_ - claimed(); }
  uint32_t helpers() const { return helpers_; }
  void abandon_unclaimed() { next_ = size_; }

 protected:
  ~Job() = default;

 private:
  friend class Workers;

  const uint64_t size_;
  const uint64_t max_chunk_;
  const uint32_t threads_;
  alignas(64) std::atomic<uint64_t> next_{0};
  alignas(64) std::atomic<uint32_t> helpers_{0};
};

// The thread that owns a job calls `share`, then the job's `work`, then `finish`. So every job advances, even
// while all the helpers are stuck in another stream's kernel.
class Workers {
 public:
  // `threads` includes the job's owner. Helpers start when they are first needed.
  explicit Workers(uint32_t threads) : threads_(threads) {}

  uint32_t threads() const { return threads_; }

  void share(Job& job);
  void finish(Job& job);

 private:
  void serve(uint32_t processor);
  Job* neediest_job() const;
  void leave(Job& job);

  const uint32_t threads_;
  std::mutex mutex_;
  std::condition_variable shared_;
  std::condition_variable left_;
  std::vector<Job*> jobs_;
  std::atomic<uint64_t> share_count_{0};
  uint32_t started_ = 0;
};

}  // namespace pobi::cpu
