// Versions of a kernel that have its sizes and strides as constants; docs/cpu.md says when they are made.
#pragma once

#include <atomic>
#include <bitset>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/commands.h"
#include "devices/cpu/image.h"
#include "jit/client.h"

namespace pobi::cpu {

// Tells the bytes of a kernel's parameters that come back from those that do not: a step's number, or
// padding.
class ArgumentHistory {
 public:
  // Records the launch's bytes, and returns those that are neither pointers nor always changing.
  jit::Words steady_words(const Launch& launch);

 private:
  std::vector<std::bitset<256>> seen_;  // the values that each byte has had
};

class HotVersions : public std::enable_shared_from_this<HotVersions> {
 public:
  // Nothing if POBI_SPECIALIZE or the sanitizer rules them out. It loads those that are in the cache.
  static std::shared_ptr<HotVersions> open(jit::ModuleCode& code, const std::string& kernel,
                                           std::optional<Shape> block);

  HotVersions(jit::ModuleCode& code, const std::string& kernel, std::optional<Shape> block)
      : code_(code.shared_from_this()), kernel_(kernel), block_(block) {}

  // With POBI_SPECIALIZE=always, compiles a version for the launch unless there is one.
  void prepare(const Launch& launch);

  // A version that was compiled for these arguments, if there is one.
  std::shared_ptr<const Image> find(const Launch& launch);

  // Tells of a launch that had none. Once its arguments have cost enough, a version is compiled.
  void add_time(const Launch& launch, uint64_t ns);

 private:
  struct Version {
    jit::Arguments arguments;
    std::shared_ptr<const Image> image;
    bool is_used = false;
  };
  struct Cost {
    uint64_t ns = 0;
    uint64_t launches = 0;
  };

  std::shared_ptr<const Image> look_up(const Launch& launch);
  std::optional<size_t> slot_to_fill();
  void compile(const jit::Arguments& arguments) noexcept;
  void install(size_t slot, const jit::HotImage& compiled);

  const std::shared_ptr<jit::ModuleCode> code_;
  const std::string kernel_;
  const std::optional<Shape> block_;

  std::atomic<uint64_t> unsampled_ns_{0};
  std::mutex mutex_;
  std::vector<Version> slots_;  // as in the cache
  ArgumentHistory history_;
  std::map<jit::Arguments, Cost> costs_;
  bool has_given_up_ = false;
};

}  // namespace pobi::cpu
