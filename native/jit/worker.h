// Talks to the compile worker. `pobi/jit/protocol.py` is the other side, and explains the fields.
#pragma once

#include <string>
#include <string_view>

#include "jit/client.h"

namespace pobi::jit {

constexpr uint32_t kProtocolVersion = 6;

enum class Task : uint32_t {
  kIdentify,
  kIndex,
  kAttributes,
  kCpuImage,
  kLinkInput,
  kLink,
  kSource,
  kGpuImage,
  kStore,
  kSurvey,
  kGlooBridge,
  kHotImage
};

struct Job {
  Task task = Task::kIdentify;
  std::string module;
  uint32_t capability = 0;
  std::string kernel;
  Shape block = {};
  std::string instruction_set;
  std::string mode;
  bool sanitize = false;
  uint32_t stack_size = 0;
  bool lifts_sass = false;
  Words words;

  std::string encode() const;
};

struct Request {
  std::string key;
  std::string compiler;
  std::string origin;
  Job job;
  std::string_view code;
};

// A request that stands alone, with the key that covers it. `code` must outlive it.
Request request_for(Task task, std::string_view code, std::string origin, uint32_t capability = 0);

// Starts the worker if there is none. Requests are served one at a time, except that hot images have a
// worker to themselves, since no call of the program should wait behind them.
std::string ask_worker(const Request& request);

}  // namespace pobi::jit
