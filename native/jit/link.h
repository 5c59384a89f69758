// Links PTX for cuLink* and nvJitLink. `pobi/jit/link.py` is the other side. Failures throw `jit::Error`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pobi::jit {

class Link {
 public:
  // `capability` (80 for 8.0) chooses among a fatbin's PTX versions.
  explicit Link(uint32_t capability) : capability_(capability) {}

  // Takes whatever ModuleCode::from_bytes takes, and reports malformed text. `name` may be empty.
  void add(std::string bytes, std::string name);

  // One image, for ModuleCode, with all the code. Undefined and duplicate symbols are errors.
  std::string complete() const;

  // The PTX that the inputs held.
  const std::vector<std::string>& sources() const { return sources_; }

 private:
  const uint32_t capability_;
  int inputs_ = 0;
  std::vector<std::string> names_;  // one for each source
  std::vector<std::string> sources_;
};

}  // namespace pobi::jit
