// How the ranks of a new communicator find each other.
//
// A process has a *venue*: a listening socket with a secret, served by one thread. Ranks that connect with
// the secret and the same key are in one *meeting*. That goes in rounds, in which each hands every other a
// small note. A unique id names a venue and a key.
#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "libs/nccl/socket.h"

namespace pobi::libs::nccl {

// A venue holds a note for each two ranks.
constexpr int kMostRanks = 1024;

using Key = std::array<unsigned char, 16>;
using Note = std::array<char, 256>;

// Starts a unique id and a greeting. Its number changes with the protocol.
using Magic = std::array<char, 8>;
constexpr Magic kMagic{'p', 'o', 'b', 'i', 'N', 'C', 'L', '1'};

struct Venue {
  Address address;
  Key secret;
};

struct Seat {
  Venue venue;
  Key key;
  int rank;
  int size;
};

// A rank's first message.
struct Greeting {
  Magic magic;
  Key secret;
  Key key;
  int32_t rank;
  int32_t size;
};

// Comes before the notes of a round, or in their place.
struct Verdict {
  int32_t result;
  char reason[252];
};

Key random_key();

// This process's venue at an address, opened the first time. One at a given port has no secret.
Venue open_venue(const Address& address);

// Returns when no venue of this process is in the middle of answering a round.
void let_venues_finish();

class Attendee {
 public:
  // `check` is called often during waits, and ends them by throwing.
  Attendee(const Seat& seat, std::function<void()> check);

  // Gives each rank its note, and returns the note from each.
  template <class T>
  std::vector<T> exchange(const std::vector<T>& given) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(Note));
    std::vector<Note> notes(seat.size);
    for (int rank = 0; rank < seat.size; ++rank) std::memcpy(&notes[rank], &given[rank], sizeof(T));
    pass(notes);
    std::vector<T> taken(seat.size);
    for (int rank = 0; rank < seat.size; ++rank)
      std::memcpy(static_cast<void*>(&taken[rank]), &notes[rank], sizeof(T));
    return taken;
  }

  template <class T>
  std::vector<T> share(const T& value) {
    return exchange(std::vector<T>(seat.size, value));
  }

  void wait_for_all() { share(0); }

  const Seat seat;

 private:
  int try_to_connect();
  void pass(std::vector<Note>& notes);
  void receive(void* data, size_t size);

  const std::function<void()> check_;
  std::unique_ptr<Socket> socket_;
};

}  // namespace pobi::libs::nccl
