// What the worker finds out about the machine's GPUs. It loads their drivers in other processes, so this
// process may still fork, and a driver that crashes harms nobody. `pobi/devices/survey.py` is the other side.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pobi::jit {

struct SurveyedDevice {
  std::string kind;
  uint32_t number;
  std::string name;
  std::string identity;
  uint64_t memory;
};

struct Survey {
  std::vector<SurveyedDevice> devices;
  std::string notice;  // for the user, if there is anything to say
};

// Whether the system has the files of any GPU's kernel driver, or the user has named a runtime.
bool may_have_gpu();

// With a `kind`, all its usable devices. Without, the GPU to take by default, if any has passed its
// self-test. The answer is cached until the hardware or a driver changes, or until it is asked for `afresh`.
Survey survey(const std::string& kind, bool afresh = false);

}  // namespace pobi::jit
