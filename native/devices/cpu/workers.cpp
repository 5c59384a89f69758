#include "devices/cpu/workers.h"

#include <algorithm>

#include "core/threads.h"

namespace pobi::cpu {

// Chunks shrink with the work that is left: long runs at first, which the hardware prefetcher likes, and
// short ones at the end, so that the threads finish together.
std::optional<Job::Chunk> Job::claim() {
  constexpr uint64_t kChunksPerThread = 4;
  uint64_t begin = claimed();
  while (begin < size_) {
    uint64_t length = std::clamp<uint64_t>((size_ - begin) / (threads_ * kChunksPerThread), 1, max_chunk_);
    if (next_.compare_exchange_weak(begin, begin + length, std::memory_order_relaxed)) {
      return Chunk{begin, begin + length};
    }
  }
  return std::nullopt;
}

void Workers::share(Job& job) {
  SpinningLock lock(mutex_);
  while (started_ + 1 < threads_) {
    if (!start_thread("pobi worker", [this, processor = started_ + 1] { serve(processor); })) break;
    ++started_;
  }
  jobs_.push_back(&job);
  ++share_count_;
  uint64_t wanted = job.unclaimed();
  bool wants_all = wanted >= started_;
  lock.unlock();
  if (wants_all) return shared_.notify_all();
  for (uint64_t helper = 0; helper < wanted; ++helper) shared_.notify_one();
}

void Workers::finish(Job& job) {
  SpinningLock lock(mutex_);
  jobs_.erase(std::find(jobs_.begin(), jobs_.end(), &job));
  lock.unlock();
  auto deserted = [&job] { return job.helpers_ == 0; };
  if (spin_until(deserted)) return;
  lock.lock();
  left_.wait(lock, deserted);
}

Job* Workers::neediest_job() const {
  Job* neediest = nullptr;
  for (Job* job : jobs_) {
    if (job->unclaimed() > 0 && (!neediest || job->helpers_ < neediest->helpers_)) neediest = job;
  }
  return neediest;
}

// The job may be gone as soon as its count falls.
void Workers::leave(Job& job) {
  if (--job.helpers_ == 0) left_.notify_all();
}

void Workers::serve(uint32_t processor) {
  SpinningLock lock(mutex_);
  for (;;) {
    while (Job* job = neediest_job()) {
      ++job->helpers_;
      lock.unlock();
      job->work(processor);
      lock.lock();
      leave(*job);
    }
    auto news = [this, seen = share_count_.load()] { return share_count_ != seen; };
    lock.unlock();
    spin_until(news);
    lock.lock();
    shared_.wait(lock, news);
  }
}

}  // namespace pobi::cpu
