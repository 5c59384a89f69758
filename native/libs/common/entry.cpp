#include "libs/common/entry.h"

#include "core/thread_state.h"

namespace pobi::libs {
namespace {

thread_local const char* call_in_progress = "";

int code_for(Status status, const Failures& failures) {
  switch (status) {
    case Status::kInvalidValue:
    case Status::kInvalidPitch: return failures.invalid_value;
    case Status::kInvalidHandle: return failures.invalid_handle;
    case Status::kNotSupported: return failures.not_supported;
    case Status::kOutOfMemory: return failures.out_of_memory;
    case Status::kNotInitialized:
    case Status::kDeinitialized:
    case Status::kNoDevice:
    case Status::kInvalidDevice: return failures.not_initialized;
    default: return failures.execution_failed;
  }
}

}  // namespace

void begin_library_call(const char* name, bool is_early) {
  call_in_progress = name;
  begin_call(Api::kRuntime, is_early ? kEarly : kPlain);
}

int fail_library_call(const Failures& failures) {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.code;
  } catch (const std::exception&) {
    const Error error = current_error();
    this_thread().last_message = error.what();
    report(error.what());
    return code_for(error.status(), failures);
  }
}

// The placeholder libraries call this.
POBI_EXPORT long pobi_missing(const char* library, const char* name, long result) {
  trace::record_missing(library, name, result);
  report(std::string(name) + " is not implemented");
  return result;
}

int refuse_missing(const Failures& failures, const char* library, const char* name) {
  return pobi_missing(library, name, failures.not_supported);
}

const char* current_call() { return call_in_progress; }

void refuse_feature(const std::string& feature) {
  throw Error(Status::kNotSupported, std::string(current_call()) + ": " + feature + " is not implemented");
}

}  // namespace pobi::libs
