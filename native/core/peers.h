// Which contexts have been given access to which others' memory.
#pragma once

#include "core/commands.h"

namespace pobi {

class Context;

// Whether kernels on one device can work on the memory of another. No device is its own peer.
bool can_access_peer(int ordinal, int peer_ordinal);

// Access goes one way, from `context` to `peer`.
void enable_peer_access(const Context& context, const Context& peer);
void disable_peer_access(const Context& context, const Context& peer);
bool has_peer_access(const Context& context, const Context& peer);

// Ends all access from and to a context.
void forget_peers(const Context& context);

// Submits a copy so that it is also in order with the legacy stream of each other device whose memory it
// touches, as CUDA's synchronous copies between devices are.
Point submit_among_peers(Copy copy, Stream& stream);

}  // namespace pobi
