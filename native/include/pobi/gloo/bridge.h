// What pobi's NCCL asks of Gloo. This is no public header.
//
// Gloo's interface is C++ that changes between releases, so bridge.cpp is compiled on the user's machine when
// it is first needed. It uses the system's libstdc++ and the core has its own, so no standard type and no
// exception crosses between them.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <cstdint>

namespace pobi::bridge {

// Null for success. The text lasts until the thread's next call.
using Problem = const char*;

// `result` may be either operand.
using Combine = void (*)(void* result, const void* first, const void* second, size_t count);

// It works in place, and its data has one part for each rank in an all-gather.
struct Collective {
  enum Kind { kAllReduce, kReduce, kBroadcast, kAllGather };

  Kind kind;
  uint32_t tag;  // only those with the same tag meet
  void* data;
  size_t count;
  size_t element_size;
  int root;
  Combine combine;
};

struct PairAddress {
  uint32_t size;
  char bytes[252];
};

// A send or receive in progress. Deleting it unfinished breaks the mesh.
class Transfer {
 public:
  virtual ~Transfer() = default;
  virtual Problem wait() = 0;
};

// One rank's connections to all the others. Its waits have no time limit.
class Mesh {
 public:
  virtual ~Mesh() = default;

  // `host` is a numeric address of this machine. Gives, for each other rank, where it may connect.
  virtual Problem listen(const char* host, PairAddress* addresses) = 0;

  virtual Problem connect(int peer, const PairAddress& address, sockaddr_storage* own_end) = 0;

  // Call it when the socket to `peer` has ended. What has arrived is delivered, and other waits for it fail.
  virtual void lose(int peer) = 0;

  virtual Problem run(const Collective& collective) = 0;

  // Those with the same `slot`, which is below 2^63, meet in order and must have the same size.
  virtual Problem start(bool sends, int peer, uint64_t slot, void* data, size_t size, Transfer** started) = 0;
};

using MakeMesh = Mesh*(int rank, int size);
constexpr char kMakeMesh[] = "pobi_make_gloo_mesh";

}  // namespace pobi::bridge
