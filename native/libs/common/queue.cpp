#include "libs/common/queue.h"

#include "core/context.h"
#include "core/launch.h"
#include "core/thread_state.h"
#include "core/transfer.h"
#include "jit/system.h"
#include "libs/common/entry.h"

namespace pobi::libs {
namespace {

bool asks_for_portable() {
  const std::string setting = jit::environment("POBI_LIBRARIES");
  if (setting.empty() || setting == "native" || setting == "portable") return setting == "portable";
  throw Error(Status::kNotInitialized, "POBI_LIBRARIES is '" + setting + "'; set it to native or portable");
}

// Gives the routine's failures the name of the call.
Routine make_routine(std::function<void(Host&)> work, Device& device, bool stages) {
  return {[work = std::move(work), &device, stages, name = current_call()](Crew& crew) {
    try {
      Host host(device, crew, stages);
      work(host);
      host.finish();
    } catch (const Refusal&) {
      throw;
    } catch (const std::exception&) {
      const Error error = current_error();
      if (*error.what() == '\0') throw error;
      throw Error(error.status(), std::string(name) + " failed: " + error.what());
    }
  }};
}

// A failure that the program has not been told of yet must not pass in silence.
Routine with_message(Routine routine) {
  return {[routine = std::move(routine), name = current_call()](Crew& crew) {
    try {
      routine.function(crew);
    } catch (const Refusal&) {
      throw Error(Status::kLaunchFailed, std::string(name) + " failed: its operands are not valid");
    } catch (const Error& error) {
      if (*error.what() != '\0' || error.status() == Status::kDeinitialized) throw;
      const bool is_full = error.status() == Status::kOutOfMemory;
      const char* cause = is_full ? "the host is out of memory" : "its operands are not valid";
      throw Error(Status::kLaunchFailed, std::string(name) + " failed: " + cause);
    }
  }};
}

}  // namespace

Binding::Binding() : is_portable(asks_for_portable()) { current_context(); }

Queue::Queue(const Binding& binding)
    : stream_(find_stream(binding.stream)),
      exclusive_(stream_->exclude_other_threads()),
      traced_(*stream_),
      is_portable_(binding.is_portable),
      prefers_kernels_(binding.is_portable || !stream_->context.device.info().is_cpu()) {}

Queue::~Queue() {
  if (kept_.empty()) return;
  try {
    stream_->post(Release{std::make_shared<decltype(kept_)>(std::move(kept_))});
  } catch (const std::exception&) {
    // The stream refuses work, so it has refused this call's too.
  }
}

void Queue::on_host(std::function<void(Host&)> routine) {
  stream_->post(with_message(make_routine(std::move(routine), stream_->context.device, prefers_kernels_)));
}

void Queue::on_host_and_wait(const std::function<void(Host&)>& work) {
  stream_->check_not_captured();
  require(!this_thread().in_callback, Status::kNotPermitted);  // the routine refers to this frame
  const Routine routine = make_routine(work, stream_->context.device, prefers_kernels_);
  std::exception_ptr failure;
  const Point done = stream_->submit(Routine{[&](Crew& crew) {
    try {
      routine.function(crew);
    } catch (const std::exception&) {
      if (current_error().status() == Status::kIllegalAddress) throw;
      failure = std::current_exception();
    }
  }});
  stream_->context.wait_for({done});
  if (failure) std::rethrow_exception(failure);
}

void Queue::launch_with(const KernelName& kernel, const Geometry& geometry,
                        const std::vector<KernelArgument>& arguments) {
  if (volume(geometry.grid) == 0) return;
  const std::shared_ptr<Function> function = find_kernel(kernel, stream_->context);
  pobi::launch(*function, geometry, pack_arguments(*function, arguments), *stream_);
}

void* Queue::scratch(size_t size) {
  return kept_.emplace_back(stream_->context.device.allocate(std::max<size_t>(size, 1))).get();
}

void Queue::copy(void* to, const void* from, size_t size) {
  submit_copy({region(to), region(from), {size}}, kInferred, *stream_, Form::kAsynchronous);
}

void Queue::clear(void* to, size_t size) {
  if (size > 0) stream_->post(Fill{region(to), {size}, 0, 1});
}

void Queue::upload(void* to, const void* from, size_t size) {
  const auto bytes = std::make_shared<std::string>(static_cast<const char*>(from), size);
  if (size > 0) stream_->post(Copy{region(to), {bytes->data()}, {size}, bytes});
}

void Queue::wait() {
  stream_->check_not_captured();
  stream_->context.wait_for({stream_->submit(Wait{})});
}

}  // namespace pobi::libs
