// A rank's connections to the others, through Gloo. Only pobi's own threads may use it, because Gloo's
// writes raise SIGPIPE and its thread takes the signal mask of the one that starts it.
#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "include/pobi/gloo/bridge.h"
#include "libs/nccl/meeting.h"

namespace pobi::libs::nccl {

class Mesh {
 public:
  // Takes several rounds of the meeting. `close` it when it is no longer needed.
  static std::shared_ptr<Mesh> connect(Attendee& attendee, const Address& own);

  // Every wait here fails soon, and so does every other rank's wait for this one. Any thread may call it.
  void close();

  // Whether the connection to `peer` ended a while ago. With no `peer`, to any rank.
  bool has_long_lost(std::optional<int> peer = std::nullopt) const;

  void run(const bridge::Collective& collective);

  using Transfer = std::unique_ptr<bridge::Transfer>;
  Transfer send(int peer, uint64_t slot, const void* data, size_t size);
  Transfer receive(int peer, uint64_t slot, void* data, size_t size);
  void wait(const Transfer& transfer) { check(transfer->wait()); }

  // Throws the error for ranks that have gone, or else for `problem`.
  [[noreturn]] void blame(const std::string& problem) const;

 private:
  struct Peer {
    Peer(int copy, int original) : socket(copy, original) {}

    Socket socket;
    std::atomic<uint64_t> lost_ns{0};
  };

  void adopt_sockets(const std::vector<Address>& own_ends, const std::vector<Address>& far_ends, int rank);
  void check(bridge::Problem problem) const;
  void watch();

  std::unique_ptr<bridge::Mesh> gloo_;
  std::map<int, Peer> peers_;
};

}  // namespace pobi::libs::nccl
