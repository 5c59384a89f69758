#include "libs/nccl/group.h"

#include <algorithm>
#include <future>

#include "core/handles.h"
#include "core/threads.h"

namespace pobi::libs::nccl {
namespace {

// What a group has for one communicator.
struct Share {
  std::shared_ptr<Communicator> communicator;
  std::vector<cudaStream_t> streams = {};
  Batch batch = {};
};

struct Group {
  int depth = 0;
  std::vector<Share> shares;
  std::vector<Making> makings;
  std::exception_ptr failure;
};

thread_local Group group;

std::vector<size_t> sizes_to_self(const Share& share, Operation::Kind kind) {
  std::vector<size_t> sizes;
  for (const Operation& work : share.batch) {
    if (work.kind == kind && work.root == share.communicator->rank()) sizes.push_back(work.count);
  }
  return sizes;
}

void check_shares(const std::vector<Share>& shares) {
  for (auto share = shares.begin(); share != shares.end(); ++share) {
    Communicator& communicator = *share->communicator;
    communicator.check_ready();
    if (sizes_to_self(*share, Operation::kSend) != sizes_to_self(*share, Operation::kReceive)) {
      refuse(ncclInvalidUsage, "a rank's sends to itself need receives of the same sizes in the same group");
    }
    for (auto other = shares.begin(); other != share; ++other) {
      if (other->communicator->is_with(communicator) &&
          other->communicator->stream_for(other->streams[0]) == communicator.stream_for(share->streams[0])) {
        refuse(ncclInvalidUsage, "two ranks of a communicator cannot work in the same stream");
      }
    }
  }
}

bool is_blocking(const Making& making) {
  return making.parent ? making.parent->is_blocking : making.made->is_blocking;
}

void forget(const Making& making) {
  if (!making.made) return;
  making.made->abort();
  if (handles<Communicator>().find(*making.handle)) handles<Communicator>().remove(*making.handle);
  *making.handle = nullptr;
}

std::optional<Failure> make(const Making& making) try {
  const Communicator& owner = making.made ? *making.made : *making.parent;
  const bool was_revoked = !making.made && owner.is_aborted();
  const std::function<void()> check = [&] {
    if (owner.is_aborted() && !was_revoked)
      throw Failure(ncclInvalidUsage, "the communicator has been aborted");
  };
  const Seat seat = making.find_seat(check);
  if (making.made) making.made->connect(seat, check);
  return std::nullopt;
} catch (const std::exception&) {
  const Failure failure = current_failure();
  if (making.made) making.made->fail(failure);
  if (making.parent && !is_blocking(making)) making.parent->fail(failure);
  return failure;
}

std::future<std::optional<Failure>> start(const Making& making) {
  const auto outcome = std::make_shared<std::promise<std::optional<Failure>>>();
  auto future = outcome->get_future();
  auto finish = [making, outcome](const std::optional<Failure>& failure) {
    if (making.made) making.made->end_task();
    if (making.parent) making.parent->end_task();
    outcome->set_value(failure);
  };
  if (making.made) making.made->begin_task();
  if (making.parent) making.parent->begin_task();
  if (!start_thread("pobi nccl", [making, finish] { finish(make(making)); })) {
    const Failure failure(ncclSystemError, "cannot start a thread");
    if (making.made) making.made->fail(failure);
    finish(failure);
  }
  return future;
}

void make_all(const std::vector<Making>& makings) {
  std::vector<std::future<std::optional<Failure>>> outcomes;
  for (const Making& making : makings) outcomes.push_back(start(making));
  std::optional<Failure> first;
  for (size_t index = 0; index < makings.size(); ++index) {
    const std::optional<Failure> failure = is_blocking(makings[index]) ? outcomes[index].get() : std::nullopt;
    if (!failure) continue;
    forget(makings[index]);
    if (!first) first = failure;
  }
  if (first) {
    announce(*first);
    throw *first;
  }
  if (!std::all_of(makings.begin(), makings.end(), is_blocking)) throw Refusal(ncclInProgress);
}

}  // namespace

void start_group() { ++group.depth; }

void end_group() {
  if (group.depth == 0) refuse(ncclInvalidUsage, "no group has been started");
  if (--group.depth > 0) return;
  Group ended = std::exchange(group, {});
  try {
    if (ended.failure) std::rethrow_exception(ended.failure);
    check_shares(ended.shares);
    for (Share& share : ended.shares) share.communicator->submit(std::move(share.batch), share.streams);
  } catch (const std::exception&) {
    std::for_each(ended.makings.begin(), ended.makings.end(), forget);
    throw;
  }
  make_all(ended.makings);
}

void in_group(const std::function<void()>& body) {
  start_group();
  try {
    body();
  } catch (const std::exception&) {
    if (!group.failure) group.failure = std::current_exception();
    end_group();
    throw;
  }
  end_group();
}

void add_operation(const std::shared_ptr<Communicator>& communicator, cudaStream_t stream,
                   const Operation& work) {
  auto is_its = [&](const Share& share) { return share.communicator == communicator; };
  const auto found = std::find_if(group.shares.begin(), group.shares.end(), is_its);
  Share& share = found == group.shares.end() ? group.shares.emplace_back(Share{communicator}) : *found;
  if (!std::count(share.streams.begin(), share.streams.end(), stream)) share.streams.push_back(stream);
  share.batch.push_back(work);
}

void add_making(const Making& making) {
  *making.handle = making.made ? static_cast<ncclComm_t>(handles<Communicator>().add(making.made)) : nullptr;
  group.makings.push_back(making);
}

}  // namespace pobi::libs::nccl
