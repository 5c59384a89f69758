// Gloo ends the process if a message is larger than its receiver expects, and says nothing if it is smaller.
// So a message's slot or tag depends on its size, which keeps such pairs apart, and ranks tell each other
// what they are doing, which turns the hang that would follow into an error.
#include "libs/nccl/host_engine.h"

#include <deque>

namespace pobi::libs::nccl {
namespace {

enum Channel : uint64_t { kSignatures = 1, kParts, kSizes, kPayloads };

uint64_t slot(Channel channel, size_t size = 0) { return channel << 56 | size; }

struct Signature {
  explicit Signature(const Operation& work)
      : count(work.count), kind(work.kind), root(work.root), type(work.type), reduction(work.reduction) {}

  bool operator==(const Signature& other) const { return std::memcmp(this, &other, sizeof other) == 0; }

  uint32_t tag() const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(this), sizeof *this});
  }

  std::string describe() const {
    static const char* const kNames[] = {"an all-reduce", "a reduce", "a reduce-scatter", "a broadcast",
                                         "an all-gather"};
    const std::string name = kind < std::size(kNames) ? kNames[kind] : "an operation";
    std::string text = name + " of " + std::to_string(count);
    text += kind >= Operation::kBroadcast
                ? " bytes"
                : " elements of type " + std::to_string(type) + " by operation " + std::to_string(reduction);
    const bool has_root = kind == Operation::kReduce || kind == Operation::kBroadcast;
    return has_root ? text + " with root " + std::to_string(root) : text;
  }

  uint64_t count;
  uint32_t kind, root, type, reduction;
};

// A send or receive with its size.
struct Parcel {
  const Operation& work;
  uint64_t size;
  Mesh::Transfer label = nullptr;
  Mesh::Transfer payload = nullptr;
};

class Runner {
 public:
  Runner(Host& host, Mesh* mesh, int rank, int size) : host_(host), mesh_(mesh), rank_(rank), size_(size) {}

  void run(const Batch& batch) {
    std::deque<Parcel> parcels;
    for (const Operation& work : batch) {
      if (work.is_transfer() && work.root != rank_) start(parcels.emplace_back(Parcel{work, work.count}));
    }
    copy_to_self(batch);
    for (const Operation& work : batch) {
      if (!work.is_transfer()) run_collective(work);
    }
    for (const Parcel& parcel : parcels) {
      if (parcel.work.kind == Operation::kReceive) check_label(parcel);
    }
    for (const Parcel& parcel : parcels) {
      mesh_->wait(parcel.label);
      if (parcel.payload) mesh_->wait(parcel.payload);
    }
  }

 private:
  const char* input(const Operation& work, size_t parts = 1) {
    return host_.read(work.input, work.size() * parts);
  }
  char* output(const Operation& work, size_t parts = 1) {
    return host_.write(work.output, work.size() * parts);
  }

  static void copy(char* to, const char* from, size_t size) {
    if (to != from && size > 0) std::memmove(to, from, size);
  }

  void start(Parcel& parcel) {
    const Operation& work = parcel.work;
    const uint64_t place = slot(kPayloads, work.count);
    if (work.kind == Operation::kSend) {
      parcel.label = mesh_->send(work.root, slot(kSizes), &parcel.size, sizeof parcel.size);
      if (work.count > 0) parcel.payload = mesh_->send(work.root, place, input(work), work.count);
    } else {
      parcel.label = mesh_->receive(work.root, slot(kSizes), &parcel.size, sizeof parcel.size);
      if (work.count > 0) parcel.payload = mesh_->receive(work.root, place, output(work), work.count);
    }
  }

  void check_label(const Parcel& parcel) {
    mesh_->wait(parcel.label);
    if (parcel.size == parcel.work.count) return;
    throw Failure(ncclInvalidUsage, rank_name(parcel.work.root) + " sends " + std::to_string(parcel.size) +
                                        " bytes where this rank expects " +
                                        std::to_string(parcel.work.count));
  }

  // The group has checked that these pair up.
  void copy_to_self(const Batch& batch) {
    std::deque<const Operation*> sends;
    for (const Operation& work : batch) {
      if (work.kind == Operation::kSend && work.root == rank_) sends.push_back(&work);
    }
    for (const Operation& work : batch) {
      if (work.kind != Operation::kReceive || work.root != rank_) continue;
      copy(output(work), input(*sends.front()), work.count);
      sends.pop_front();
    }
  }

  void run_collective(const Operation& work) {
    if (mesh_) agree(Signature(work));
    switch (work.kind) {
      case Operation::kAllReduce: return reduce_into(output(work), work, bridge::Collective::kAllReduce);
      case Operation::kReduce: return reduce(work);
      case Operation::kReduceScatter: return reduce_scatter(work);
      case Operation::kBroadcast: return broadcast(work);
      default: return all_gather(work);
    }
  }

  // If any two ranks differ, two neighbours do.
  void agree(const Signature& own) {
    const int previous = (rank_ + size_ - 1) % size_;
    Signature theirs = own;
    const Mesh::Transfer heard = mesh_->receive(previous, slot(kSignatures), &theirs, sizeof theirs);
    const Mesh::Transfer told = mesh_->send((rank_ + 1) % size_, slot(kSignatures), &own, sizeof own);
    mesh_->wait(heard);
    mesh_->wait(told);
    if (theirs == own) return;
    throw Failure(ncclInvalidUsage, "this rank runs " + own.describe() + ", and " + rank_name(previous) +
                                        " " + theirs.describe());
  }

  void run_in_gloo(bridge::Collective::Kind kind, const Operation& work, char* data, size_t parts = 1) {
    if (!mesh_) return;
    mesh_->run({kind, Signature(work).tag(), data, work.count * parts, element_size(work.type), work.root,
                combiner(work.type, work.reduction)});
  }

  // An average of floats is scaled first, so that halves do not overflow, and one of integers last.
  static bool divides_first(const Operation& work) {
    return work.reduction == ncclAvg && !is_integer(work.type);
  }

  void prepare(char* to, const Operation& work, size_t parts = 1) {
    const char* const from = input(work, parts);
    if (work.factor) return multiply(work.type, to, from, work.count * parts, work.factor->read(host_));
    if (divides_first(work)) return divide(work.type, to, from, work.count * parts, size_);
    copy(to, from, work.size() * parts);
  }

  void conclude(char* result, const Operation& work) {
    if (work.reduction == ncclAvg && !divides_first(work))
      divide(work.type, result, result, work.count, size_);
  }

  void reduce_into(char* result, const Operation& work, bridge::Collective::Kind kind) {
    prepare(result, work);
    run_in_gloo(kind, work, result);
    conclude(result, work);
  }

  void reduce(const Operation& work) {
    const std::unique_ptr<char[]> scratch(work.root == rank_ ? nullptr : new char[work.size()]);
    reduce_into(scratch ? scratch.get() : output(work), work, bridge::Collective::kReduce);
  }

  // Gloo has none that takes any buffer. Each rank collects its part from the others, and adds in rank order.
  void reduce_scatter(const Operation& work) {
    const size_t size = work.size();
    const bool is_scaled = work.factor || divides_first(work);
    const std::unique_ptr<char[]> scaled(is_scaled ? new char[size * size_] : nullptr);
    if (is_scaled) prepare(scaled.get(), work, size_);
    const char* const own = is_scaled ? scaled.get() : input(work, size_);
    const std::unique_ptr<char[]> parts(new char[size * size_]);
    std::vector<Mesh::Transfer> transfers;
    for (int peer = 0; peer < size_; ++peer) {
      if (peer == rank_) continue;
      transfers.push_back(mesh_->receive(peer, slot(kParts, size), &parts[peer * size], size));
      transfers.push_back(mesh_->send(peer, slot(kParts, size), own + peer * size, size));
    }
    copy(&parts[rank_ * size], own + rank_ * size, size);
    for (const Mesh::Transfer& transfer : transfers) mesh_->wait(transfer);
    char* const result = output(work);
    copy(result, parts.get(), size);
    const bridge::Combine combine = combiner(work.type, work.reduction);
    for (int peer = 1; peer < size_; ++peer) combine(result, result, &parts[peer * size], work.count);
    conclude(result, work);
  }

  void broadcast(const Operation& work) {
    char* const data = output(work);
    if (work.root == rank_) copy(data, input(work), work.count);
    run_in_gloo(bridge::Collective::kBroadcast, work, data);
  }

  void all_gather(const Operation& work) {
    char* const data = output(work, size_);
    copy(data + rank_ * work.count, input(work), work.count);
    run_in_gloo(bridge::Collective::kAllGather, work, data, size_);
  }

  Host& host_;
  Mesh* const mesh_;
  const int rank_;
  const int size_;
};

}  // namespace

void run_on_host(const Batch& batch, Host& host, Mesh* mesh, int rank, int size) {
  Runner(host, mesh, rank, size).run(batch);
}

}  // namespace pobi::libs::nccl
