// One rank's part in a collective or a transfer.
#pragma once

#include <optional>
#include <vector>

#include "libs/common/host.h"
#include "libs/nccl/arithmetic.h"

namespace pobi::libs::nccl {

// What a rank multiplies its input by. It is read from `address` when the work runs, if there is one.
struct Factor {
  ncclDataType_t type;
  const char* address;
  alignas(8) char value[8];

  const void* read(Host& host) const { return address ? host.read(address, element_size(type)) : value; }
};

// All-to-all, gather and scatter are made of sends and receives, as in NCCL. Only reductions have elements
// other than bytes.
struct Operation {
  enum Kind { kAllReduce, kReduce, kReduceScatter, kBroadcast, kAllGather, kSend, kReceive };

  Kind kind;
  const char* input;
  char* output;
  size_t count;  // of one rank's part
  int root = 0;  // or the peer
  ncclDataType_t type = ncclInt8;
  ncclRedOp_t reduction = ncclSum;
  std::optional<Factor> factor = std::nullopt;

  size_t size() const { return count * element_size(type); }
  bool is_transfer() const { return kind == kSend || kind == kReceive; }
};

// What a group asks of one communicator. Its transfers go on at once, and its collectives in order.
using Batch = std::vector<Operation>;

}  // namespace pobi::libs::nccl
