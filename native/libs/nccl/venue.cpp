// The listening side of meeting.h. Anybody may connect, so nothing here waits for one connection to speak,
// and one that lacks the secret costs a descriptor for a while and no more.
#include <poll.h>
#include <sys/random.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "core/immortal.h"
#include "core/threads.h"
#include "jit/wire.h"
#include "libs/nccl/failure.h"
#include "libs/nccl/meeting.h"

namespace pobi::libs::nccl {
namespace {

constexpr size_t kMostStrangers = 64;
constexpr int kPauseUs = 50'000;

struct Meeting;

struct Guest {
  explicit Guest(int number) : socket(number) {}

  Socket socket;
  std::string bytes;           // of its greeting, or of its notes for this round
  Meeting* meeting = nullptr;  // none for a stranger
  int rank = 0;
  bool is_dismissed = false;
};

struct Meeting {
  size_t round_size() const { return guests.size() * sizeof(Note); }

  std::vector<Guest*> guests;  // by rank
  size_t ready = 0;
  std::optional<Verdict> end;  // kept for those who come late
};

struct Venues {
  std::mutex mutex;
  std::map<std::string, Venue> by_address;
  std::mutex answering;
};

// A forked child has none of its parent's threads, so it starts afresh.
Venues& venues() {
  static std::atomic<Venues*> current{new Venues};
  static const int at_fork = pthread_atfork(nullptr, nullptr, [] { current = new Venues; });
  static_cast<void>(at_fork);
  return *current;
}

class Server {
 public:
  Server(const Address& address, const Key& secret)
      : venue{address, secret}, listener_(Socket::open(address)) {
    socklen_t size = sizeof venue.address;
    if (bind(listener_.get(), &address.any, address.size()) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
        getsockname(listener_.get(), &venue.address.any, &size) != 0) {
      throw Failure(ncclSystemError,
                    "cannot listen at " + address.text() + ": " + jit::describe_errno(errno));
    }
  }

  [[noreturn]] void serve() {
    for (;;) {
      std::vector<pollfd> watched;
      for (const Guest& guest : guests_) watched.push_back({guest.socket.get(), events_for(guest), 0});
      watched.push_back({listener_.get(), POLLIN, 0});
      poll(watched.data(), watched.size(), -1);
      auto event = watched.begin();
      for (Guest& guest : guests_) {
        if ((event++)->revents && !guest.is_dismissed) hear(guest);
      }
      guests_.remove_if([](const Guest& guest) { return guest.is_dismissed; });
      if (watched.back().revents) admit();
    }
  }

  Venue venue;

 private:
  static size_t expected_from(const Guest& guest) {
    return guest.meeting ? guest.meeting->round_size() : sizeof(Greeting);
  }

  static bool has_spoken(const Guest& guest) { return guest.bytes.size() == expected_from(guest); }
  static short events_for(const Guest& guest) { return has_spoken(guest) ? POLLRDHUP : POLLIN; }

  // A rank greets at once, so the stranger that has waited longest is none.
  void admit() {
    auto is_stranger = [](const Guest& guest) { return !guest.meeting; };
    if (size_t(std::count_if(guests_.begin(), guests_.end(), is_stranger)) >= kMostStrangers) {
      guests_.erase(std::find_if(guests_.begin(), guests_.end(), is_stranger));
    }
    const int number = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (number < 0 && errno != EMFILE && errno != ENFILE) return;
    try {
      guests_.emplace_back(number);
    } catch (const Failure& failure) {
      announce(failure);
      usleep(kPauseUs);
    }
  }

  void hear(Guest& guest) {
    if (has_spoken(guest) || !guest.socket.receive(guest.bytes, expected_from(guest))) return see_off(guest);
    if (!has_spoken(guest)) return;
    if (!guest.meeting) return seat(guest);
    if (++guest.meeting->ready == guest.meeting->guests.size()) answer(*guest.meeting);
  }

  // This is also how a meeting ends when all is well, and then nobody reads the verdict.
  void see_off(Guest& guest) {
    guest.is_dismissed = true;
    if (!guest.meeting) return;
    end(*guest.meeting, ncclRemoteError,
        rank_name(guest.rank) + " has died, failed or already finished with this unique id");
  }

  void seat(Guest& guest) {
    const auto [magic, secret, key, rank, size] = jit::load_unaligned<Greeting>(guest.bytes.data());
    guest.bytes.clear();
    if (magic != kMagic || secret != venue.secret || rank < 0 || rank >= size || size > kMostRanks) {
      return see_off(guest);
    }
    Meeting& meeting = meetings_[key];
    if (meeting.guests.empty() && !meeting.end) meeting.guests.resize(size);
    if (meeting.guests.size() != size_t(size)) {
      end(meeting, ncclInvalidUsage,
          rank_name(rank) + " expects " + std::to_string(size) + " ranks, and another " +
              std::to_string(meeting.guests.size()));
    } else if (meeting.guests[rank]) {
      end(meeting, ncclInvalidUsage, "two ranks both say that they are " + rank_name(rank));
    }
    if (meeting.end) return dismiss(guest, *meeting.end);
    guest.meeting = &meeting;
    guest.rank = rank;
    meeting.guests[rank] = &guest;
  }

  static void answer(Meeting& meeting) {
    std::lock_guard lock(venues().answering);
    for (const Guest* to : meeting.guests) {
      std::string reply(jit::bytes_of(Verdict{}));
      for (const Guest* from : meeting.guests)
        reply.append(from->bytes, to->rank * sizeof(Note), sizeof(Note));
      if (!to->socket.send(reply.data(), reply.size())) shutdown(to->socket.get(), SHUT_RDWR);
    }
    for (Guest* guest : meeting.guests) guest->bytes.clear();
    meeting.ready = 0;
  }

  static void end(Meeting& meeting, ncclResult_t result, const std::string& reason) {
    if (meeting.end) return;
    meeting.end = Verdict{result, {}};
    reason.copy(meeting.end->reason, sizeof meeting.end->reason);
    std::lock_guard lock(venues().answering);
    for (Guest* guest : std::exchange(meeting.guests, {})) {
      if (guest) dismiss(*guest, *meeting.end);
    }
  }

  static void dismiss(Guest& guest, const Verdict& verdict) {
    guest.socket.send(&verdict, sizeof verdict);
    guest.is_dismissed = true;
  }

  const Socket listener_;
  std::list<Guest> guests_;  // the oldest first
  std::map<Key, Meeting> meetings_;
};

}  // namespace

Key random_key() {
  Key key;
  if (TEMP_FAILURE_RETRY(getrandom(key.data(), key.size(), 0)) == ssize_t(key.size())) return key;
  throw Failure(ncclSystemError, "the system gives no random numbers: " + jit::describe_errno(errno));
}

Venue open_venue(const Address& address) {
  std::lock_guard lock(venues().mutex);
  auto& known = venues().by_address;
  if (const auto found = known.find(address.text()); found != known.end()) return found->second;
  const auto server = std::make_shared<Server>(address, address.v4.sin_port ? Key{} : random_key());
  if (!start_thread("pobi venue", [server] { server->serve(); })) {
    throw Failure(ncclSystemError, "cannot start a thread");
  }
  return known[address.text()] = server->venue;
}

void let_venues_finish() { std::lock_guard lock(venues().answering); }

}  // namespace pobi::libs::nccl
