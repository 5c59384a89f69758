#include "core/peers.h"

#include <mutex>
#include <set>

#include "core/context.h"
#include "core/immortal.h"
#include "core/platform.h"

namespace pobi {
namespace {

struct Peers {
  std::mutex mutex;
  std::set<std::pair<const Context*, const Context*>> pairs;
};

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

}  // namespace pobi
