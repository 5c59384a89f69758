#include "libs/nccl/mesh.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/mman.h>

#include "core/threads.h"
#include "jit/gloo.h"
#include "jit/wire.h"
#include "libs/nccl/failure.h"

namespace pobi::libs::nccl {
namespace {

// Time enough for what a rank sent before it left to arrive by another road.
constexpr uint64_t kLongLostNs = 3'000'000'000;

// PyTorch exports a Gloo of its own. Where that is global, ours must look past it. That is not done always,
// because it also looks past an allocator or sanitizer that the program brings.
bool another_gloo_is_global() {
  void* const program = dlopen(nullptr, RTLD_NOW);
  return dlsym(program, "_ZN4gloo7ContextC2Eiii") || dlsym(program, "_ZTIN4gloo7ContextE");
}

// The file stays open, since the loader knows a library by its path.
bridge::MakeMesh* load_bridge() try {
  const std::string image = jit::gloo_bridge();
  jit::Descriptor file(memfd_create("pobi-gloo", MFD_CLOEXEC));
  if (!file || write(file.get(), image.data(), image.size()) != ssize_t(image.size())) {
    throw Failure(ncclSystemError, "cannot load Gloo: " + jit::describe_errno(errno));
  }
  const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file.release());
  void* const library = dlopen(path.c_str(), RTLD_NOW | (another_gloo_is_global() ? RTLD_DEEPBIND : 0));
  if (!library) throw Failure(ncclSystemError, std::string("cannot load Gloo: ") + dlerror());
  return reinterpret_cast<bridge::MakeMesh*>(dlsym(library, bridge::kMakeMesh));
} catch (const jit::Error& error) {
  throw Failure(ncclSystemError, error.what());
}

void check_start(bridge::Problem problem, const std::string& aim) {
  if (problem) throw Failure(ncclSystemError, "Gloo cannot " + aim + ": " + problem);
}

}  // namespace

std::shared_ptr<Mesh> Mesh::connect(Attendee& attendee, const Address& own) {
  static bridge::MakeMesh* const make_mesh = load_bridge();
  const Seat& seat = attendee.seat;
  auto mesh = std::make_shared<Mesh>();
  mesh->gloo_.reset(make_mesh(seat.rank, seat.size));
  if (!mesh->gloo_) throw std::bad_alloc();

  // Gloo takes whoever connects first for the peer, so its ports open only when every rank is ready.
  attendee.wait_for_all();
  std::vector<bridge::PairAddress> addresses(seat.size);
  check_start(mesh->gloo_->listen(own.host().c_str(), addresses.data()), "listen at " + own.host());
  addresses = attendee.exchange(addresses);
  std::vector<Address> own_ends(seat.size);
  for (int peer = 0; peer < seat.size; ++peer) {
    if (peer == seat.rank) continue;
    sockaddr_storage end{};
    check_start(
        mesh->gloo_->connect(peer, addresses[peer], &end),
        "connect to " + rank_name(peer) + " (does NCCL_SOCKET_IFNAME name a network that both are on?)");
    own_ends[peer] = jit::load_unaligned<Address>(reinterpret_cast<const char*>(&end));
  }
  mesh->adopt_sockets(own_ends, attendee.exchange(own_ends), seat.rank);
  attendee.wait_for_all();
  if (start_thread("pobi mesh", [mesh] { mesh->watch(); })) return mesh;
  throw Failure(ncclSystemError, "cannot start a thread");
}

// Gloo does not show its sockets, so they are found by their two ends.
void Mesh::adopt_sockets(const std::vector<Address>& own_ends, const std::vector<Address>& far_ends,
                         int rank) {
  const std::map<std::string, int> open = list_connections();
  for (int peer = 0; peer < int(own_ends.size()); ++peer) {
    if (peer == rank) continue;
    const std::string name = name_connection(own_ends[peer], far_ends[peer]);
    if (const auto found = open.find(name); found != open.end()) {
      const int copy = fcntl(found->second, F_DUPFD_CLOEXEC, 0);
      const Peer& adopted = peers_.try_emplace(peer, copy, found->second).first->second;
      if (name_connection(adopted.socket.get()) == name) continue;  // Gloo may have closed it meanwhile
    }
    throw Failure(ncclRemoteError,
                  "the connection to " + rank_name(peer) + " has ended, or a stranger took its place");
  }
}

// A rank that has gone is an error only for work that needs it, since it may simply have finished.
void Mesh::watch() {
  std::vector<pollfd> watched;
  for (const auto& [rank, peer] : peers_) watched.push_back({peer.socket.get(), POLLRDHUP, 0});
  for (size_t left = peers_.size(); left > 0;) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    auto event = watched.begin();
    for (auto& [rank, peer] : peers_) {
      if (event->revents) {
        peer.lost_ns = now_ns();
        gloo_->lose(rank);
        event->fd = -1;
        --left;
      }
      ++event;
    }
  }
}

void Mesh::close() {
  for (const auto& [rank, peer] : peers_) shutdown(peer.socket.get(), SHUT_RDWR);
}

bool Mesh::has_long_lost(std::optional<int> wanted) const {
  for (const auto& [rank, peer] : peers_) {
    const uint64_t since = peer.lost_ns;
    if (wanted.value_or(rank) == rank && since != 0 && now_ns() - since > kLongLostNs) return true;
  }
  return false;
}

void Mesh::run(const bridge::Collective& collective) { check(gloo_->run(collective)); }

Mesh::Transfer Mesh::send(int peer, uint64_t slot, const void* data, size_t size) {
  bridge::Transfer* started = nullptr;
  check(gloo_->start(true, peer, slot, const_cast<void*>(data), size, &started));
  return Transfer(started);
}

Mesh::Transfer Mesh::receive(int peer, uint64_t slot, void* data, size_t size) {
  bridge::Transfer* started = nullptr;
  check(gloo_->start(false, peer, slot, data, size, &started));
  return Transfer(started);
}

void Mesh::check(bridge::Problem problem) const {
  if (problem) blame(std::string("Gloo failed: ") + problem);
}

void Mesh::blame(const std::string& problem) const {
  std::string gone;
  for (const auto& [rank, peer] : peers_) {
    if (peer.socket.await(POLLRDHUP, 0)) gone += (gone.empty() ? "" : " and ") + rank_name(rank);
  }
  if (gone.empty()) throw Failure(ncclSystemError, problem);
  throw Failure(ncclRemoteError, gone + " died, failed, left or cannot be reached");
}

}  // namespace pobi::libs::nccl
