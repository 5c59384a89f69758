// What surrounds every call of an API. The generated entry points and tables build on this.
#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "core/status.h"

#define POBI_EXPORT extern "C" __attribute__((visibility("default")))

namespace pobi {

enum class Api { kDriver, kRuntime, kNvrtc, kNvjitlink, kNvml };

// An error of NVRTC, nvJitLink or NVML, whose codes are their own. Any explanation is in the compilers' logs.
struct Refusal : std::exception {
  explicit Refusal(int code) : code(code) {}
  int code;
};

inline void refuse_unless(bool condition, int code) {
  if (!condition) throw Refusal(code);
}

enum CallFlags : unsigned {
  kPlain = 0,
  kPerThread = 1,  // a _ptds or _ptsz entry point
  kEarly = 2,      // it needs no initialisation
};

void begin_call(Api api, unsigned flags);

// Shows and records the exception being handled, and returns its code in `api`.
int fail_call(Api api);

// `body` throws its errors. It may return a status that is an answer and no error, such as kNotReady.
template <class Body>
int call(Api api, unsigned flags, Body body) {
  try {
    begin_call(api, flags);
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return 0;
    } else {
      return static_cast<int>(body());
    }
  } catch (const std::exception&) {
    return fail_call(api);
  }
}

int refuse_missing(Api api, const char* name);

namespace nvml {
// The answer about a sensor or link that the device does not have.
void refuse_absent(void* device);
}  // namespace nvml

// Hands an argument of a runtime call to the driver call that it equals. The two APIs have different names
// for the same enumerations, structures and addresses.
template <class From>
struct Recast {
  From value;

  template <class To>
  operator To() const {
    static_assert(sizeof(To) == sizeof(From));
    To same;
    std::memcpy(&same, &value, sizeof same);
    return same;
  }
};

template <class From>
Recast<From> recast(From value) {
  return {value};
}

struct ErrorText {
  int code;
  const char* name;
  const char* description;
};

struct DriverEntry {
  const char* name;  // without a version or stream suffix
  int since;
  void* legacy;
  void* per_thread;
};

// Generated. The entries of one name are together, oldest first, and the names are sorted.
const std::vector<ErrorText>& driver_errors();
const std::vector<ErrorText>& runtime_errors();
const std::vector<ErrorText>& nvrtc_errors();
const std::vector<ErrorText>& nvjitlink_errors();
const std::vector<ErrorText>& nvml_errors();
const std::vector<DriverEntry>& driver_entries();

const ErrorText* find_error(const std::vector<ErrorText>& errors, int code);

}  // namespace pobi
