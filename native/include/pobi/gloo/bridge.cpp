// The side of bridge.h that knows Gloo. `pobi/jit/gloo.py` compiles it.
//
// Gloo tells the operations that have not begun when a peer dies, and leaves those whose bytes are on their
// way to wait for ever. So its collectives are given buffers of ours, whose waits `lose` can end.
#include "bridge.h"

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/context.h>
#include <gloo/reduce.h>
#include <gloo/transport/context.h>
#include <gloo/transport/tcp/address.h>
#include <gloo/transport/tcp/device.h>

#include <cstring>
#include <deque>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>

namespace pobi::bridge {
namespace {

namespace transport = gloo::transport;
using Buffer = transport::UnboundBuffer;
using std::chrono::milliseconds;

constexpr milliseconds kForever = std::chrono::hours(24 * 365 * 50);
constexpr milliseconds kNoWait{1};
constexpr milliseconds kConnectTime{10'000};

// The top byte of a slot is Gloo's name for a kind of collective, and those are small numbers.
constexpr uint64_t kTransferSlots = uint64_t{1} << 63;
constexpr uint64_t kUnusedSlot = kTransferSlots - 1;

template <class Work>
Problem attempt(Work work) {
  static thread_local std::string text;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    text = error.what();
    return text.c_str();
  }
}

class Message;

// Gloo's own transport, and who is waiting on it.
struct Wires {
  std::shared_ptr<transport::Context> context;
  std::mutex mutex;
  std::set<int> lost;
  std::set<Message*> messages;

  // Gloo closes every pair when any wait runs out of time, and has no other safe way to do so.
  void cut() {
    attempt([&] { context->createUnboundBuffer(nullptr, 0)->waitRecv(kNoWait); });
  }
};

class Message final : public Transfer {
 public:
  Message(Wires& wires, bool sends, int peer, uint64_t slot, void* data, size_t size)
      : peer(peer), wires_(wires), sends_(sends), buffer_(wires.context->createUnboundBuffer(data, size)) {
    sends ? buffer_->send(peer, slot, 0, size) : buffer_->recv(peer, slot, 0, size);
    std::lock_guard lock(wires_.mutex);
    wires_.messages.insert(this);
  }

  // Gloo's thread would spin on a message whose buffer has gone.
  ~Message() override {
    if (!is_done_) wires_.cut();
    std::lock_guard lock(wires_.mutex);
    wires_.messages.erase(this);
  }

  // A wait that was woken may have succeeded all the same, so it is asked again.
  void finish() {
    while (!is_done_) {
      const milliseconds patience = is_peer_lost() ? kNoWait : kForever;
      is_done_ = sends_ ? buffer_->waitSend(patience) : buffer_->waitRecv(patience);
    }
  }

  Problem wait() override {
    return attempt([&] { finish(); });
  }

  void wake() { sends_ ? buffer_->abortWaitSend() : buffer_->abortWaitRecv(); }

  const int peer;

 private:
  bool is_peer_lost() {
    std::lock_guard lock(wires_.mutex);
    return wires_.lost.count(peer);
  }

  Wires& wires_;
  const bool sends_;
  const std::unique_ptr<Buffer> buffer_;
  bool is_done_ = false;
};

class WatchedBuffer final : public Buffer {
 public:
  WatchedBuffer(Wires& wires, void* data, size_t size) : Buffer(data, size), wires_(wires) {}

  void send(int peer, uint64_t slot, size_t offset, size_t count) override {
    sends_.push_back(start(true, peer, slot, offset, count));
  }

  void recv(int peer, uint64_t slot, size_t offset, size_t count) override {
    receives_.push_back(start(false, peer, slot, offset, count));
  }

  bool waitSend(int* peer, milliseconds) override { return finish_oldest(sends_, peer); }
  bool waitRecv(int* peer, milliseconds) override { return finish_oldest(receives_, peer); }

  // No collective uses these.
  void recv(std::vector<int>, uint64_t, size_t, size_t) override { throw std::logic_error("recv from any"); }
  void abortWaitSend() override { throw std::logic_error("abortWaitSend"); }
  void abortWaitRecv() override { throw std::logic_error("abortWaitRecv"); }

 private:
  using Messages = std::deque<std::unique_ptr<Message>>;

  std::unique_ptr<Message> start(bool sends, int peer, uint64_t slot, size_t offset, size_t count) {
    if (count == kUnspecifiedByteCount) count = size - offset;
    return std::make_unique<Message>(wires_, sends, peer, slot, static_cast<char*>(ptr) + offset, count);
  }

  static bool finish_oldest(Messages& messages, int* peer) {
    messages.at(0)->finish();
    if (peer) *peer = messages.front()->peer;
    messages.pop_front();
    return true;
  }

  Wires& wires_;
  Messages sends_;
  Messages receives_;
};

class WatchedTransport final : public transport::Context {
 public:
  WatchedTransport(Wires& wires, int rank, int size) : Context(rank, size), wires_(wires) {}

  std::unique_ptr<transport::Pair>& getPair(int peer) override { return wires_.context->getPair(peer); }
  std::unique_ptr<transport::Pair>& createPair(int peer) override { return wires_.context->createPair(peer); }

  std::unique_ptr<Buffer> createUnboundBuffer(void* data, size_t size) override {
    return std::make_unique<WatchedBuffer>(wires_, data, size);
  }

 private:
  Wires& wires_;
};

struct WatchedContext final : gloo::Context {
  WatchedContext(Wires& wires, int rank, int size) : Context(rank, size) {
    transportContext_ = std::make_shared<WatchedTransport>(wires, rank, size);
  }
};

// Gloo takes the size of an element from a type.
template <class Options>
void set_data(Options& options, const Collective& work) {
  options.setTag(work.tag);
  switch (work.element_size) {
    case 1: return options.setOutput(static_cast<uint8_t*>(work.data), work.count);
    case 2: return options.setOutput(static_cast<uint16_t*>(work.data), work.count);
    case 4: return options.setOutput(static_cast<uint32_t*>(work.data), work.count);
    default: return options.setOutput(static_cast<uint64_t*>(work.data), work.count);
  }
}

class GlooMesh final : public Mesh {
 public:
  GlooMesh(int rank, int size)
      : context_(std::make_shared<WatchedContext>(wires_, rank, size)), ends_(size) {}

  Problem listen(const char* host, PairAddress* addresses) override {
    return attempt([&] {
      wires_.context = transport::tcp::CreateDevice(host)->createContext(context_->rank, context_->size);
      wires_.context->setTimeout(kConnectTime);
      for (int peer = 0; peer < context_->size; ++peer) {
        if (peer == context_->rank) continue;
        const std::vector<char> bytes = wires_.context->createPair(peer)->address().bytes();
        if (bytes.size() > sizeof addresses->bytes) throw std::length_error("Gloo's address is too long");
        addresses[peer].size = bytes.size();
        std::memcpy(addresses[peer].bytes, bytes.data(), bytes.size());
      }
    });
  }

  Problem connect(int peer, const PairAddress& address, sockaddr_storage* own_end) override {
    return attempt([&] {
      transport::Pair& pair = *wires_.context->getPair(peer);
      pair.connect({address.bytes, address.bytes + std::min<size_t>(address.size, sizeof address.bytes)});
      ends_[peer] = wires_.context->createUnboundBuffer(nullptr, 0);
      ends_[peer]->recv(peer, kUnusedSlot, 0, 0);
      *own_end = static_cast<const transport::tcp::Address&>(pair.address()).getSockaddr();
    });
  }

  void lose(int peer) override {
    attempt([&] { ends_[peer]->waitRecv(kForever); });
    std::lock_guard lock(wires_.mutex);
    wires_.lost.insert(peer);
    for (Message* message : wires_.messages) {
      if (message->peer == peer) message->wake();
    }
  }

  Problem run(const Collective& work) override {
    return attempt([&] {
      switch (work.kind) {
        case Collective::kAllReduce: return all_reduce(work);
        case Collective::kReduce: return reduce(work);
        case Collective::kBroadcast: return broadcast(work);
        case Collective::kAllGather: return all_gather(work);
      }
    });
  }

  Problem start(bool sends, int peer, uint64_t slot, void* data, size_t size, Transfer** started) override {
    return attempt([&] { *started = new Message(wires_, sends, peer, kTransferSlots | slot, data, size); });
  }

 private:
  void all_reduce(const Collective& work) {
    gloo::AllreduceOptions options(context_);
    set_data(options, work);
    options.setReduceFunction(work.combine);
    gloo::allreduce(options);
  }

  void reduce(const Collective& work) {
    gloo::ReduceOptions options(context_);
    set_data(options, work);
    options.setReduceFunction(work.combine);
    options.setRoot(work.root);
    gloo::reduce(options);
  }

  void broadcast(const Collective& work) {
    gloo::BroadcastOptions options(context_);
    set_data(options, work);
    options.setRoot(work.root);
    gloo::broadcast(options);
  }

  void all_gather(const Collective& work) {
    gloo::AllgatherOptions options(context_);
    set_data(options, work);
    gloo::allgather(options);
  }

  Wires wires_;
  const std::shared_ptr<gloo::Context> context_;

  // From each peer, a receive that nothing answers. It fails when Gloo has read to the connection's end.
  std::vector<std::unique_ptr<Buffer>> ends_;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Mesh* pobi_make_gloo_mesh(int rank, int size) {
  Mesh* mesh = nullptr;
  attempt([&] { mesh = new GlooMesh(rank, size); });
  return mesh;
}

}  // namespace pobi::bridge
