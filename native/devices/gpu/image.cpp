#include "devices/gpu/image.h"

#include <cstring>

#include "core/kernel_faults.h"
#include "devices/gpu/shutdown.h"

namespace pobi::gpu {
namespace {

std::unique_ptr<Program> load(Card& card, const std::string& kernel, const std::string& bytes) {
  const GpuImageHeader header = read_header(bytes, kernel);
  if (header.flags & kReadsHostClock && !card.info.abilities.maps_host_memory) {
    require_feature(false, card.info,
                    ("reading the clock, as kernel " + demangle(kernel) + " does,").c_str());
  }
  require_drivers();
  return card.driver->load(bytes.substr(sizeof header, header.code_size), demangle(kernel));
}

}  // namespace

GpuImageHeader read_header(const std::string& bytes, const std::string& kernel) {
  GpuImageHeader header{};
  if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  if (std::memcmp(header.magic, "pobigpu1", sizeof header.magic) == 0 &&
      bytes.size() >= sizeof header + header.code_size && header.argument_size >= sizeof(GpuLaunch)) {
    return header;
  }
  throw damaged_image(kernel);
}

Image::Image(Card& card, const std::string& kernel, const std::string& bytes)
    : header(read_header(bytes, kernel)),
      number(card.number_kernel(kernel)),
      program(load(card, kernel, bytes)),
      card_(card) {}

Shape Image::launched_block(const Shape& block) const {
  return has(kLinearBlock) ? Shape{static_cast<uint32_t>(volume(block)), 1, 1} : block;
}

void Image::refuse(const std::string& need, uint64_t limit) const {
  throw Error(Status::kLaunchOutOfResources,
              "kernel " + card_.kernel_name(number) + " needs " + need + ", and " + card_.info.identifier() +
                  " can give it " + std::to_string(limit) + "; ask for less, or use `--device cpu`");
}

void Image::check(const Geometry& geometry) const {
  const uint64_t shared_size = header.shared_size + geometry.dynamic_shared_size;
  if (shared_size > card_.info.abilities.max_shared_size) {
    refuse(std::to_string(shared_size) + " bytes of shared memory", card_.info.abilities.max_shared_size);
  }
  if (volume(geometry.block) > program->max_threads()) {
    refuse(std::to_string(volume(geometry.block)) + " threads in a block", program->max_threads());
  }
  const uint64_t width = uint64_t{geometry.grid[0]} * launched_block(geometry.block)[0];
  if (width > card_.adapter.max_grid_width) {
    refuse(std::to_string(width) + " threads in a row of its grid", card_.adapter.max_grid_width);
  }
}

}  // namespace pobi::gpu
