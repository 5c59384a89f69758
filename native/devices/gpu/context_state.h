// What the kernels of one context share: their signals to and from the host, and the heap.
#pragma once

#include <memory>
#include <mutex>

#include "core/gpu_abi.h"
#include "core/services.h"
#include "devices/gpu/card.h"

namespace pobi::gpu {

class ContextState : public DeviceState {
 public:
  ContextState(Card& card, Queue& queue);

  uint64_t signals() const { return address_of(signals_.get()); }
  uint64_t heap(Queue& queue, size_t limit);

  void cancel() override;

  // Keeps the time in the signals for as long as the result is held.
  std::shared_ptr<void> start_clock();

  // Throws if a kernel has faulted. The queue must be finished.
  void check(Queue& queue) const;

 private:
  GpuSignals* visible_signals() const;

  Card& card_;
  const std::shared_ptr<void> signals_;  // in device memory only where kernels cannot reach the host's

  std::mutex mutex_;
  std::shared_ptr<void> heap_;
  std::weak_ptr<void> clock_;
};

}  // namespace pobi::gpu
