// A compiled kernel, mapped and ready to call. core/kernel_abi.h gives the format.
#pragma once

#include <atomic>
#include <string>

#include "core/device.h"
#include "core/kernel_abi.h"
#include "devices/cpu/mapping.h"
#include "devices/cpu/sanitizer/launch_check.h"

namespace pobi::cpu {

class HotVersions;

class Image : public Executable {
 public:
  // Profilers show the `remark` after the kernel's name.
  Image(std::string kernel, const std::string& bytes, const char* remark = "");

  uint32_t static_shared_size() const override { return header.shared_size; }
  void prepare(const Launch& launch) const override;
  KernelEntry entry() const { return sites ? sanitizer::run_block : compiled_entry(); }
  KernelEntry compiled_entry() const {
    return reinterpret_cast<KernelEntry>(code_.data() + header.entry_offset);
  }

  const std::string kernel;
  const KernelImageHeader header;
  std::optional<sanitizer::SiteTable> sites;  // if it is sanitized
  std::shared_ptr<HotVersions> hot_versions;  // may be null

  // How many of the latest launches were over too soon for helpers to be of use, and their largest grid.
  mutable std::atomic<uint32_t> brief_launches{0};
  mutable std::atomic<uint64_t> brief_blocks{0};

  // Whether its running blocks have ever waited for ones that had not started.
  mutable std::atomic<bool> has_stalled{false};

 private:
  Mapping code_;
};

}  // namespace pobi::cpu
