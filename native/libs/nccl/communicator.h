// One rank of a communicator: who the others are, how it fares, and the order of its work.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "core/context.h"
#include "core/event.h"
#include "libs/nccl/mesh.h"
#include "libs/nccl/rccl.h"

namespace pobi::libs::nccl {

// The reductions that the program has made.
class ScaledSums {
 public:
  ncclRedOp_t add(const Factor& factor);
  Factor get(ncclRedOp_t reduction);
  void remove(ncclRedOp_t reduction);

 private:
  std::mutex mutex_;
  std::map<int, Factor> factors_;
};

class Communicator : public std::enable_shared_from_this<Communicator> {
 public:
  // `address` is the one to use, where it is not the settings' choice.
  Communicator(Context& context, bool is_blocking, std::optional<Address> address);

  // Meets the other ranks and connects to them, on one of our threads. `check` ends a wait by throwing.
  void connect(const Seat& seat, const std::function<void()>& check);

  // These need it to be made.
  bool is_made() const { return is_made_; }
  int rank() const { return seat_.rank; }
  int size() const { return seat_.size; }
  bool is_with(const Communicator& other) const { return seat_.key == other.seat_.key; }
  bool has_long_lost_a_rank() const { return mesh_ && mesh_->has_long_lost(); }

  // For the meetings from which new communicators come. Each set of `members` has its own series of keys,
  // since the other ranks do not call. With none, it is all of them.
  Key next_key(const std::vector<int>& members = {});
  const Venue& venue_of(int rank) const { return venues_[rank]; }

  // It is in progress while it is being made, or another is being made from it.
  void begin_task() { ++tasks_; }
  void end_task() { --tasks_; }

  // Only the first failure counts. It ends the connections, so that no other rank waits for this one.
  void fail(const Failure& failure);

  // The same at the program's wish. Queued work is skipped, and its streams go on.
  void abort();
  bool is_aborted() const { return is_aborted_; }

  // For ncclCommGetAsyncError.
  ncclResult_t tell_state();

  // Fails the call in progress unless work can be queued.
  void check_ready();

  // The work runs in the first stream, and counts as work of them all.
  void submit(Batch batch, const std::vector<cudaStream_t>& streams);
  std::shared_ptr<Stream> stream_for(cudaStream_t handle) const;

  void finalize();
  void destroy();

  Context& context;
  const bool is_blocking;
  const std::optional<Address> address;
  ScaledSums scaled_sums;

 private:
  Event& end_of_work(const Stream& stream);
  void run(const Batch& batch, Host& host);
  void run_with_rccl(const Batch& batch, Host& host);
  void hold_stream();
  void wait_for_work();
  void throw_any_failure();

  Seat seat_{};
  std::vector<Venue> venues_;
  std::atomic<bool> is_made_{false};
  std::atomic<bool> is_aborted_{false};
  std::atomic<bool> is_finalized_{false};
  std::atomic<int> tasks_{0};

  std::mutex state_mutex_;
  std::condition_variable aborted_;
  std::shared_ptr<Mesh> mesh_;
  std::optional<Failure> failure_;
  bool is_failure_told_ = false;
  std::map<std::vector<int>, uint64_t> keys_used_;

  // Held while a batch runs.
  std::mutex running_;
  std::unique_ptr<Rccl> rccl_;
  bool is_destroyed_ = false;

  // Work on one communicator runs in the order of the calls, whatever its streams, and so within a capture.
  std::mutex submitting_;
  Event end_of_queued_;
  std::unique_ptr<Event> end_of_captured_;
  uint64_t capture_id_ = 0;
};

// A handle that is none is an invalid argument, and for the second so is one that is still being made.
std::shared_ptr<Communicator> find(ncclComm_t handle);
std::shared_ptr<Communicator> find_made(ncclComm_t handle);

// Another key that all who know these can find.
Key derived_key(const Key& key, uint64_t number);

}  // namespace pobi::libs::nccl
