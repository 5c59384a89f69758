#include "libs/nccl/communicator.h"

#include <algorithm>

#include "core/graphs/capture.h"
#include "core/handles.h"
#include "core/thread_state.h"
#include "jit/digest.h"
#include "jit/wire.h"
#include "libs/common/queue.h"
#include "libs/nccl/host_engine.h"

namespace pobi::libs::nccl {
namespace {

constexpr uint64_t kFirstMemberNumber = uint64_t{1} << 32;  // apart from the colours of a split
constexpr double kDefaultGraceSeconds = 10;
constexpr double kLongestGraceSeconds = 1e6;

std::chrono::duration<double> grace() {
  const std::string setting = jit::environment("POBI_NCCL_GRACE");
  char* end = nullptr;
  const double seconds = setting.empty() ? kDefaultGraceSeconds : std::strtod(setting.c_str(), &end);
  if ((!end || *end == '\0') && seconds >= 0)
    return std::chrono::duration<double>(std::min(seconds, kLongestGraceSeconds));
  report("POBI_NCCL_GRACE is '" + setting + "', which is not a number of seconds");
  return std::chrono::duration<double>(kDefaultGraceSeconds);
}

// A default stream means that of the communicator's device, whichever device is current.
class InContext {
 public:
  explicit InContext(Context& context) { this_thread().contexts.push_back(&context); }
  InContext(const InContext&) = delete;
  ~InContext() { this_thread().contexts.pop_back(); }
};

void order(Stream& earlier, Stream& later) {
  Event event(earlier.context, false);
  event.record(earlier);
  event.hold_up(later);
}

}  // namespace

// Their numbers are the process's, so that another communicator's is unknown.
ncclRedOp_t ScaledSums::add(const Factor& factor) {
  static std::atomic<uint32_t> made{0};
  const int number = ncclNumOps + made++ % (ncclMaxRedOp - ncclNumOps);
  std::lock_guard lock(mutex_);
  factors_[number] = factor;
  return static_cast<ncclRedOp_t>(number);
}

Factor ScaledSums::get(ncclRedOp_t reduction) {
  std::lock_guard lock(mutex_);
  const auto found = factors_.find(reduction);
  check_argument(found != factors_.end(), "the communicator has no such reduction");
  return found->second;
}

void ScaledSums::remove(ncclRedOp_t reduction) {
  std::lock_guard lock(mutex_);
  check_argument(factors_.erase(reduction), "the communicator has made no such reduction");
}

Communicator::Communicator(Context& context, bool is_blocking, std::optional<Address> address)
    : context(context), is_blocking(is_blocking), address(address), end_of_queued_(context, false) {}

// The meeting is joined first, so that the others hear of whatever goes wrong here.
void Communicator::connect(const Seat& seat, const std::function<void()>& check) {
  seat_ = seat;
  venues_.resize(seat.size);
  if (seat.size > 1) {
    Attendee attendee(seat, check);
    const Address own = address ? *address : own_address();
    venues_ = attendee.share(open_venue(own));
    const std::shared_ptr<Mesh> mesh = Mesh::connect(attendee, own);
    {
      std::lock_guard lock(state_mutex_);
      mesh_ = mesh;
      if (is_aborted_) mesh->close();
    }
    std::lock_guard lock(running_);
    rccl_ = Rccl::connect(attendee, context.device.info(), [&] {
      check();
      if (mesh->has_long_lost()) mesh->blame("");
    });
  }
  is_made_ = true;
}

Key Communicator::next_key(const std::vector<int>& members) {
  std::lock_guard lock(state_mutex_);
  Key key = derived_key(seat_.key, keys_used_[members]++);
  for (const int member : members) key = derived_key(key, kFirstMemberNumber + member);
  return key;
}

void Communicator::fail(const Failure& failure) {
  std::lock_guard lock(state_mutex_);
  if (failure_ || is_aborted_) return;
  failure_ = failure;
  if (is_made_)
    failure_->message = rank_name(rank()) + " of " + std::to_string(size()) + ": " + failure.message;
  announce(*failure_);
  if (mesh_) mesh_->close();
}

void Communicator::abort() {
  std::lock_guard lock(state_mutex_);
  is_aborted_ = true;
  aborted_.notify_all();
  if (mesh_) mesh_->close();
}

ncclResult_t Communicator::tell_state() {
  const bool is_busy = tasks_ > 0;  // read first, since a task fails before it ends
  std::lock_guard lock(state_mutex_);
  is_failure_told_ = failure_.has_value();
  if (failure_ && !is_aborted_) return static_cast<ncclResult_t>(failure_->code);
  const bool is_finalizing = is_finalized_ && !is_blocking && !end_of_queued_.happened();
  return is_busy || is_finalizing ? ncclInProgress : ncclSuccess;
}

void Communicator::throw_any_failure() {
  std::lock_guard lock(state_mutex_);
  if (!failure_) return;
  is_failure_told_ = true;
  announce(*failure_);
  throw *failure_;
}

void Communicator::check_ready() {
  if (is_aborted_) refuse(ncclInvalidUsage, "the communicator has been revoked");
  throw_any_failure();
  check_argument(is_made_, "the communicator is still being made");
  check_argument(!is_finalized_, "the communicator has been finalized");
}

std::shared_ptr<Stream> Communicator::stream_for(cudaStream_t handle) const {
  const InContext in_context(context);
  std::shared_ptr<Stream> stream = find_stream(handle);
  check_argument(&stream->context == &context, "the stream is not of the communicator's device");
  return stream;
}

Event& Communicator::end_of_work(const Stream& stream) {
  const auto capture = stream.capturing() ? graphs::capture_info(stream) : std::nullopt;
  if (!capture) return end_of_queued_;
  if (!end_of_captured_ || capture_id_ != capture->id)
    end_of_captured_ = std::make_unique<Event>(context, false);
  capture_id_ = capture->id;
  return *end_of_captured_;
}

void Communicator::submit(Batch batch, const std::vector<cudaStream_t>& handles) {
  const InContext in_context(context);
  const std::shared_ptr<Stream> first = stream_for(handles[0]);
  for (size_t index = 1; index < handles.size(); ++index) order(*stream_for(handles[index]), *first);
  {
    std::lock_guard lock(submitting_);
    Event& end = end_of_work(*first);
    end.hold_up(*first);
    Binding binding;
    binding.stream = handles[0];
    Queue(binding).on_host(
        [self = shared_from_this(), batch = std::move(batch)](Host& host) { self->run(batch, host); });
    end.record(*first);
  }
  for (size_t index = 1; index < handles.size(); ++index) order(*first, *stream_for(handles[index]));
}

void Communicator::run(const Batch& batch, Host& host) {
  std::unique_lock lock(running_);
  if (is_destroyed_) throw Error(Status::kLaunchFailed, "its communicator has been destroyed");
  if (is_aborted_) return;
  try {
    if (std::lock_guard state(state_mutex_); failure_) throw *failure_;
    return rccl_ ? run_with_rccl(batch, host) : run_on_host(batch, host, mesh_.get(), rank(), size());
  } catch (const Error&) {
    fail(current_failure());
    rccl_.reset();
    throw;
  } catch (const std::exception&) {
    fail(current_failure());
    rccl_.reset();
  }
  lock.unlock();
  hold_stream();
}

// RCCL does not see every death, so the mesh is watched too.
void Communicator::run_with_rccl(const Batch& batch, Host& host) {
  Batch taken, rest;
  for (const Operation& work : batch) (Rccl::takes(work) ? taken : rest).push_back(work);
  auto check = [&] {
    if (is_aborted_) throw Failure(ncclInvalidUsage, "aborted");
    for (const Operation& work : taken) {
      if (mesh_->has_long_lost(work.is_transfer() ? std::optional(work.root) : std::nullopt))
        mesh_->blame("");
    }
  };
  rccl_->start(taken, host, check);
  run_on_host(rest, host, mesh_.get(), rank(), size());
  rccl_->finish(check);
}

// NCCL's kernel would wait until the program aborts. Programs that never do get an error, since what follows
// in the stream must not take the output for a result.
void Communicator::hold_stream() {
  std::unique_lock lock(state_mutex_);
  if (aborted_.wait_for(lock, grace(), [this] { return is_aborted(); })) return;
  throw Error(Status::kLaunchFailed, failure_->message + ", and the program did not call ncclCommAbort");
}

void Communicator::wait_for_work() {
  std::unique_lock lock(submitting_);
  const bool is_in_graphs = end_of_captured_ != nullptr;
  lock.unlock();
  try {
    is_in_graphs ? context.synchronize() : end_of_queued_.synchronize();
  } catch (const Error&) {
    throw_any_failure();
    throw;
  }
}

void Communicator::finalize() {
  check_ready();
  is_finalized_ = true;
  if (!is_blocking) throw Refusal(ncclInProgress);
  wait_for_work();
}

void Communicator::destroy() {
  std::unique_lock lock(state_mutex_);
  const bool gives_up = is_failure_told_ || is_aborted_ || !is_made_;
  lock.unlock();
  if (gives_up) return abort();
  try {
    wait_for_work();
  } catch (const std::exception&) {
    abort();
    throw;
  }
  std::lock_guard running(running_);
  is_destroyed_ = true;
  rccl_.reset();
  abort();
}

std::shared_ptr<Communicator> find(ncclComm_t handle) {
  std::shared_ptr<Communicator> communicator = handles<Communicator>().find(handle);
  check_argument(communicator != nullptr, "there is no such communicator");
  return communicator;
}

std::shared_ptr<Communicator> find_made(ncclComm_t handle) {
  std::shared_ptr<Communicator> communicator = find(handle);
  if (!communicator->is_made()) communicator->check_ready();
  return communicator;
}

Key derived_key(const Key& key, uint64_t number) {
  return jit::load_unaligned<Key>(
      jit::digest(jit::Writer().raw(jit::bytes_of(key)).u64(number).take()).data());
}

}  // namespace pobi::libs::nccl
