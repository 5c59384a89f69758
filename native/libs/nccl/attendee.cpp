#include <poll.h>

#include "libs/nccl/failure.h"
#include "libs/nccl/meeting.h"

namespace pobi::libs::nccl {
namespace {

constexpr int kCheckMs = 50;

// The venue of NCCL_COMM_ID opens only when rank 0 comes.
constexpr int kAttemptsAtAgreedVenue = 120'000 / kCheckMs;

}  // namespace

Attendee::Attendee(const Seat& seat, std::function<void()> check) : seat(seat), check_(std::move(check)) {
  if (seat.size == 1) return;
  int attempts = seat.venue.secret == Key{} ? kAttemptsAtAgreedVenue : 1;
  while (const int error = try_to_connect()) {
    if (error != ECONNREFUSED || --attempts == 0) {
      throw Failure(ncclRemoteError,
                    "cannot reach " + seat.venue.address.text() +
                        ", where the ranks meet: " + jit::describe_errno(error) +
                        ". The process that made the id must still run, and NCCL_SOCKET_IFNAME must name an "
                        "interface that all ranks reach");
    }
    check_();
    usleep(kCheckMs * 1000);
  }
  const Greeting greeting{kMagic, seat.venue.secret, seat.key, seat.rank, seat.size};
  socket_->send(&greeting, sizeof greeting);
}

int Attendee::try_to_connect() {
  const Address& address = seat.venue.address;
  socket_ = std::make_unique<Socket>(Socket::open(address));
  if (connect(socket_->get(), &address.any, address.size()) != 0 && errno != EINPROGRESS) return errno;
  while (!socket_->await(POLLOUT, kCheckMs)) check_();
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket_->get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

void Attendee::pass(std::vector<Note>& notes) {
  if (seat.size == 1) return;
  socket_->send(notes.data(), notes.size() * sizeof(Note));  // if that fails, the verdict says why
  Verdict verdict;
  receive(&verdict, sizeof verdict);
  if (verdict.result != ncclSuccess) {
    const ncclResult_t result = verdict.result == ncclInvalidUsage ? ncclInvalidUsage : ncclRemoteError;
    throw Failure(result, std::string(verdict.reason, strnlen(verdict.reason, sizeof verdict.reason)));
  }
  receive(notes.data(), notes.size() * sizeof(Note));
  let_venues_finish();  // since this process may now exit
}

void Attendee::receive(void* data, size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    if (!socket_->await(POLLIN, kCheckMs)) check_();
    if (socket_->receive(bytes, size)) continue;
    throw Failure(ncclRemoteError,
                  "the connection to " + seat.venue.address.text() +
                      ", where the ranks meet, has ended: its process died, or the id is not its");
  }
  std::memcpy(data, bytes.data(), size);
}

}  // namespace pobi::libs::nccl
