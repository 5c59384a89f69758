// A compiled kernel that a driver has loaded. core/gpu_abi.h gives the format.
#pragma once

#include <memory>
#include <string>

#include "core/gpu_abi.h"
#include "devices/gpu/card.h"

namespace pobi::gpu {

GpuImageHeader read_header(const std::string& bytes, const std::string& kernel);

class Image : public Executable {
 public:
  Image(Card& card, const std::string& kernel, const std::string& bytes);

  uint32_t static_shared_size() const override { return header.shared_size; }
  void check(const Geometry& geometry) const override;
  bool needs_resident_blocks() const override { return has(kTakesTickets); }

  bool has(GpuImageFlags flag) const { return header.flags & flag; }

  // The block as the driver is to launch it.
  Shape launched_block(const Shape& block) const;

  const GpuImageHeader header;
  const uint32_t number;
  const std::unique_ptr<Program> program;

 private:
  [[noreturn]] void refuse(const std::string& need, uint64_t limit) const;

  const Card& card_;
};

}  // namespace pobi::gpu
