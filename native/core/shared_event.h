// The part of an interprocess event that other processes see. Each of them may record it and wait for it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/shared_pages.h"

namespace pobi {

class Context;
class Stream;

class SharedEvent : public std::enable_shared_from_this<SharedEvent> {
 public:
  SharedEvent();
  explicit SharedEvent(const Ticket& ticket);

  const Ticket& ticket() const { return ticket_; }

  void record(Stream& stream);

  // These refer to the latest record at the time of the call, whichever process made it.
  bool happened() const;
  void synchronize(Context& context) const;
  void hold_up(Stream& stream) const;

 private:
  struct Board;

  bool is_abandoned() const;
  bool is_done(uint64_t record) const;
  void wait_for(uint64_t record, const Context& context) const;

  std::shared_ptr<Board> board_;
  std::optional<Offer> offer_;  // in the process that created the event
  Ticket ticket_;
};

}  // namespace pobi
