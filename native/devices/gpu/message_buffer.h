// The device memory in which the kernels of one queue leave what they print, and their failed assertions.
#pragma once

#include <memory>

#include "core/services.h"
#include "devices/gpu/card.h"

namespace pobi::gpu {

class MessageBuffer {
 public:
  MessageBuffer(Card& card, Queue& queue, size_t capacity);

  uint64_t address() const { return address_of(storage_.get()); }

  // Passes on what is there, and empties the buffer. The queue must be finished.
  void drain(Services& services);

  const size_t capacity;

 private:
  void clear(size_t used);
  std::string text_at(uint64_t address);

  Queue& queue_;
  const std::shared_ptr<void> storage_;
};

}  // namespace pobi::gpu
