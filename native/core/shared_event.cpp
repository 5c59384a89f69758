#include "core/shared_event.h"

#include <signal.h>

#include <atomic>
#include <cerrno>

#include "core/context.h"
#include "core/polling.h"
#include "core/thread_state.h"

namespace pobi {

// Records are numbered from 1. Those in different streams finish in any order, so each has a line of its own,
// until a much later one takes it over.
struct SharedEvent::Board {
  struct Line {
    std::atomic<uint64_t> finished;
    std::atomic<pid_t> recorder;
  };

  static constexpr size_t kLineCount = 255;

  Line& line_of(uint64_t record) { return lines[record % kLineCount]; }

  std::atomic<uint64_t> serial;  // the ticket's, until the creator destroys the event
  std::atomic<uint64_t> latest;
  Line lines[kLineCount];
};

namespace {

void raise_to(std::atomic<uint64_t>& number, uint64_t least) {
  uint64_t seen = number;
  while (seen < least && !number.compare_exchange_weak(seen, least)) continue;
}

bool has_ended(pid_t process) { return process > 0 && kill(process, 0) != 0 && errno == ESRCH; }

}  // namespace

SharedEvent::SharedEvent() : board_(std::static_pointer_cast<Board>(allocate_shared_pages(sizeof(Board)))) {
  ticket_ = offer_.emplace(Ticket{Ticket::Kind::kEvent, 0, 0, board_.get(), sizeof(Board)}, board_).ticket();
  board_->serial = ticket_.serial;
}

SharedEvent::SharedEvent(const Ticket& ticket)
    : board_(std::static_pointer_cast<Board>(map_offered(ticket, Ticket::Kind::kEvent))), ticket_(ticket) {}

bool SharedEvent::is_abandoned() const { return board_->serial != ticket_.serial; }

// Nobody is left waiting for a creator that has destroyed the event, or for a recorder that has crashed.
bool SharedEvent::is_done(uint64_t record) const {
  const Board::Line& line = board_->line_of(record);
  return line.finished >= record || is_abandoned() || has_ended(line.recorder);
}

void SharedEvent::wait_for(uint64_t record, const Context& context) const {
  poll_until([&] { return is_done(record) || context.services.cancelled(); });
}

void SharedEvent::record(Stream& stream) {
  require(!is_abandoned(), Status::kInvalidHandle);
  const uint64_t record = ++board_->latest;
  board_->line_of(record).recorder = getpid();
  auto finish = [self = shared_from_this(), record](Status) {
    if (!self->is_abandoned()) raise_to(self->board_->line_of(record).finished, record);
  };
  try {
    stream.submit(HostTask{finish});
  } catch (const Error& error) {
    finish(error.status());
    throw;
  }
}

bool SharedEvent::happened() const { return is_done(board_->latest); }

void SharedEvent::synchronize(Context& context) const {
  const uint64_t record = board_->latest;
  require(is_done(record) || !this_thread().in_callback, Status::kNotPermitted);
  wait_for(record, context);
  context.wait_for({});
}

void SharedEvent::hold_up(Stream& stream) const {
  const uint64_t record = board_->latest;
  if (is_done(record)) return;
  const Context& context = stream.context;
  stream.submit(
      HostTask{[self = shared_from_this(), record, &context](Status) { self->wait_for(record, context); }});
}

}  // namespace pobi
