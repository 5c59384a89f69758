#include "devices/gpu/context_state.h"

#include <unistd.h>

#include <algorithm>

#include "core/kernel_faults.h"
#include "core/threads.h"
#include "devices/gpu/transfers.h"

namespace pobi::gpu {
namespace {

constexpr unsigned kClockStepUs = 20;
constexpr size_t kUnitsPerWord = 32;
constexpr size_t kMaxHeapUnits = (size_t{1} << 31) - kUnitsPerWord;

std::shared_ptr<void> allocate_signals(Card& card) {
  Allocator& memory = card.info.abilities.maps_host_memory ? card.host_memory : card.device_memory;
  return memory.allocate(sizeof(GpuSignals));
}

void tell_time(GpuSignals& signals) { __atomic_store_n(&signals.clock, now_ns(), __ATOMIC_RELAXED); }

}  // namespace

ContextState::ContextState(Card& card, Queue& queue) : card_(card), signals_(allocate_signals(card)) {
  const GpuSignals quiet{};
  if (GpuSignals* signals = visible_signals()) {
    *signals = quiet;
  } else {
    copy_now(queue, signals_.get(), &quiet, sizeof quiet);
  }
}

GpuSignals* ContextState::visible_signals() const {
  return card_.info.abilities.maps_host_memory ? static_cast<GpuSignals*>(signals_.get()) : nullptr;
}

uint64_t ContextState::heap(Queue& queue, size_t limit) {
  std::lock_guard lock(mutex_);
  if (heap_) return address_of(heap_.get());
  const size_t units = std::min(limit / kHeapUnit / kUnitsPerWord * kUnitsPerWord, kMaxHeapUnits);
  const size_t head_size = (sizeof(GpuHeap) + units / 8 + kAlignment - 1) / kAlignment * kAlignment;
  std::shared_ptr<void> storage = card_.device_memory.allocate(head_size + units * kHeapUnit);
  const GpuHeap head{address_of(storage.get()) + head_size, static_cast<uint32_t>(units), 0};
  queue.fill(storage.get(), head_size, 0, 1);
  copy_now(queue, storage.get(), &head, sizeof head);
  heap_ = std::move(storage);
  return address_of(heap_.get());
}

void ContextState::cancel() {
  if (GpuSignals* signals = visible_signals()) __atomic_store_n(&signals->cancel, 1, __ATOMIC_RELEASE);
}

// One thread writes, so that the time never goes back.
std::shared_ptr<void> ContextState::start_clock() {
  std::lock_guard lock(mutex_);
  if (auto running = clock_.lock()) return running;
  struct Ticker {
    bool is_wanted = true;
    std::mutex mutex;
  };
  auto ticker = std::make_shared<Ticker>();
  tell_time(*visible_signals());
  auto tick = [ticker, signals = signals_] {
    for (;; usleep(kClockStepUs)) {
      std::lock_guard ticking(ticker->mutex);
      if (!ticker->is_wanted) return;
      tell_time(*static_cast<GpuSignals*>(signals.get()));
    }
  };
  if (!start_thread("pobi clock", tick)) throw Error(Status::kOperatingSystem, "cannot start a thread");
  std::shared_ptr<void> running(ticker.get(), [ticker](void*) {
    std::lock_guard stopping(ticker->mutex);
    ticker->is_wanted = false;
  });
  clock_ = running;
  return running;
}

void ContextState::check(Queue& queue) const {
  GpuSignals copied;
  const GpuSignals* signals = visible_signals();
  if (!signals) {
    copy_now(queue, &copied, signals_.get(), sizeof copied);
    signals = &copied;
  }
  const auto status = static_cast<KernelStatus>(__atomic_load_n(&signals->status, __ATOMIC_ACQUIRE));
  if (status == kKernelDone) return;
  const Error fault = describe_fault(status);
  throw Error(fault.status(), "kernel " + card_.kernel_name(signals->number) + ": " + fault.what());
}

}  // namespace pobi::gpu
