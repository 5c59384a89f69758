#include "core/status.h"

#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <set>

#include "core/immortal.h"
#include "core/log.h"
#include "jit/client.h"

namespace pobi {
namespace {

Status status_of(jit::ErrorKind kind) {
  switch (kind) {
    case jit::ErrorKind::kInvalidPtx: return Status::kInvalidPtx;
    case jit::ErrorKind::kUnsupported: return Status::kNotSupported;
    case jit::ErrorKind::kInvalidImage: return Status::kInvalidImage;
    case jit::ErrorKind::kNoPtx: return Status::kNoBinary;
    case jit::ErrorKind::kCompilerUnavailable: return Status::kCompilerNotFound;
  }
  return Status::kUnknown;
}

struct Reported {
  std::mutex mutex;
  std::set<size_t> hashes;
};

}  // namespace

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const jit::Error& error) {
    return Error(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return Error(Status::kOutOfMemory);
  } catch (const std::exception& error) {
    return Error(Status::kUnknown, std::string("internal error: ") + error.what());
  }
}

void report(const std::string& message) {
  if (message.empty()) return;
  tell_log_listeners(message);
  Reported& reported = immortal<Reported>();
  std::lock_guard lock(reported.mutex);
  if (reported.hashes.insert(std::hash<std::string>()(message)).second) {
    std::fprintf(stderr, "pobi: %s\n", message.c_str());
  }
}

std::string demangle(const std::string& name) {
  const std::string symbol = name.substr(0, name.find(' '));  // the rest says how it is compiled
  // Without the prefix, a kernel called "f" would be taken for the type float.
  if (symbol.compare(0, 2, "_Z") != 0) return symbol;
  char* text = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
  std::string result = text ? text : symbol;
  std::free(text);
  return result;
}

}  // namespace pobi
