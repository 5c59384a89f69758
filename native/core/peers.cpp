#include "core/peers.h"

#include <mutex>
#include <set>

#include "core/context.h"
#include "core/immortal.h"
#include "core/platform.h"
#include "core/virtual_memory.h"

namespace pobi {
namespace {

struct Peers {
  std::mutex mutex;
  std::set<std::pair<const Context*, const Context*>> pairs;
};

// Null unless the address is in the memory of a device other than the context's.
Stream* legacy_stream_of_peer(const void* address, const Context& context) {
  auto allocation = describe_address(address);
  if (!allocation || allocation->kind != MemoryKind::kDevice || allocation->ordinal == context.ordinal)
    return nullptr;
  const Context& owner =
      allocation->context ? *allocation->context : platform().slot(allocation->ordinal).primary_context();
  return owner.alive && &owner != &context ? owner.legacy_stream.get() : nullptr;
}

}  // namespace

bool can_access_peer(int ordinal, int peer_ordinal) {
  const Device& device = platform().slot(ordinal).device();
  const Device& peer = platform().slot(peer_ordinal).device();
  return &device != &peer && device.can_access(peer);
}

void enable_peer_access(const Context& context, const Context& peer) {
  require(context.ordinal != peer.ordinal, Status::kInvalidDevice);
  require(can_access_peer(context.ordinal, peer.ordinal), Status::kPeerAccessUnsupported);
  Peers& peers = immortal<Peers>();
  std::lock_guard lock(peers.mutex);
  require(peers.pairs.emplace(&context, &peer).second, Status::kPeerAccessAlreadyEnabled);
}

void disable_peer_access(const Context& context, const Context& peer) {
  Peers& peers = immortal<Peers>();
  std::lock_guard lock(peers.mutex);
  require(peers.pairs.erase({&context, &peer}) > 0, Status::kPeerAccessNotEnabled);
}

bool has_peer_access(const Context& context, const Context& peer) {
  Peers& peers = immortal<Peers>();
  std::lock_guard lock(peers.mutex);
  return peers.pairs.count({&context, &peer}) > 0;
}

void forget_peers(const Context& context) {
  Peers& peers = immortal<Peers>();
  std::lock_guard lock(peers.mutex);
  for (auto pair = peers.pairs.begin(); pair != peers.pairs.end();) {
    pair = pair->first == &context || pair->second == &context ? peers.pairs.erase(pair) : std::next(pair);
  }
}

Point submit_among_peers(Copy copy, Stream& stream) {
  if (platform().device_count() == 1) return stream.submit(std::move(copy));
  std::set<Stream*> others{legacy_stream_of_peer(copy.to.base, stream.context),
                           legacy_stream_of_peer(copy.from.base, stream.context)};
  others.erase(nullptr);
  for (Stream* other : others) {
    for (Point& end : other->outstanding()) stream.submit(Wait{std::move(end)});
  }
  Point done = stream.submit(std::move(copy));
  for (Stream* other : others) other->submit(Wait{done});
  return done;
}

}  // namespace pobi
