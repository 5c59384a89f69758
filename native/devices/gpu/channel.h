// A driver's queue, with the memory that its launches use one after another. A stream borrows a channel for
// each batch, so there are only as many as have been busy at once.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "devices/gpu/card.h"
#include "devices/gpu/context_state.h"
#include "devices/gpu/image.h"
#include "devices/gpu/message_buffer.h"

namespace pobi::gpu {

class Channel {
 public:
  explicit Channel(Card& card) : card_(card), queue_(card.driver->create_queue()) {}

  Queue& queue() { return *queue_; }

  // Returns when it is all done.
  void run(const std::vector<const Command*>& batch, Services& services);

  // After a failure, waits for what was started, since that may use memory that is about to be freed.
  // Returns whether the channel can serve again.
  bool recover();

 private:
  struct Scratch;
  class Batch;

  Scratch* scratch();

  Card& card_;
  const std::unique_ptr<Queue> queue_;
  std::shared_ptr<void> scratch_;
  std::optional<MessageBuffer> messages_;
  std::string argument_;
};

}  // namespace pobi::gpu
