#include "api/call.h"

#include <string>

#include "core/platform.h"
#include "core/thread_state.h"

namespace pobi {
namespace {

Status driver_status(Status status) {
  switch (status) {
    case Status::kInvalidConfiguration:
    case Status::kInvalidPitch: return Status::kInvalidValue;
    case Status::kInvalidDeviceFunction: return Status::kNotFound;
    default: return status;
  }
}

}  // namespace

void begin_call(Api api, unsigned flags) {
  ThreadState& thread = this_thread();
  thread.per_thread_default = flags & kPerThread;
  thread.implicit_context = api == Api::kRuntime;
  if (flags & kEarly) return;
  if (api == Api::kRuntime) initialize();
  platform();
}

int fail_call(Api api) {
  Error error = current_error();
  ThreadState& thread = this_thread();
  thread.last_message = error.what();
  report(thread.last_message);
  if (api == Api::kDriver) return static_cast<int>(driver_status(error.status()));
  thread.last_error = error.status();
  return static_cast<int>(error.status());
}

int refuse_missing(Api api, const char* name) {
  return call(api, kEarly,
              [name] { throw Error(Status::kNotSupported, std::string(name) + " is not implemented"); });
}

const ErrorText* find_error(const std::vector<ErrorText>& errors, int code) {
  for (const ErrorText& error : errors) {
    if (error.code == code) return &error;
  }
  return nullptr;
}

}  // namespace pobi
