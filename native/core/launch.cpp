#include "core/launch.h"

#include <algorithm>
#include <cstring>

#include "core/context.h"
#include "core/limits.h"
#include "core/platform.h"
#include "core/snapshot.h"
#include "core/trace/settings.h"
#include "core/trace/work.h"

namespace pobi {
namespace {

bool fits(const Shape& shape, const Shape& limit) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 || shape[axis] > limit[axis]) return false;
  }
  return true;
}

// Programs know the limits that they declare, but few expect a device to allow less than NVIDIA's.
[[noreturn]] void refuse_block(const Function& function, const Shape& block) {
  const DeviceInfo& info = function.module.context.device.info();
  require(volume(block) > info.abilities.max_block_threads);
  throw Error(Status::kInvalidConfiguration,
              "kernel " + demangle(function.interface.name) + " is launched with " +
                  std::to_string(volume(block)) + " threads in a block, and " + info.identifier() +
                  " allows " + std::to_string(info.abilities.max_block_threads) +
                  "; use smaller blocks, or `--device cpu`");
}

void check_geometry(const Function& function, const Geometry& geometry) {
  require(fits(geometry.grid, kMaxGrid) && fits(geometry.block, kMaxBlock), Status::kInvalidConfiguration);
  require(volume(geometry.block) <= kMaxBlockThreads, Status::kInvalidConfiguration);
  if (volume(geometry.block) > max_block_threads(function)) refuse_block(function, geometry.block);
  const Shape& required = function.interface.required_block;
  require(required[0] == 0 || required == geometry.block);
}

// The executable's figure is at hand, but includes what the compiler added for its own use.
void check_shared_size(Function& function, const Executable& executable, size_t dynamic_size) {
  if (dynamic_size <= max_dynamic_shared_size(function, executable.static_shared_size())) return;
  require(dynamic_size <= max_dynamic_shared_size(function, function.attributes().shared_size));
}

void check_all_blocks_fit(Function& function, const Geometry& geometry) {
  uint64_t blocks = blocks_per_processor(function, volume(geometry.block), geometry.dynamic_shared_size);
  require(volume(geometry.grid) <= blocks * function.module.context.device.info().processor_count,
          Status::kCooperativeLaunchTooLarge);
}

}  // namespace

std::string pack_parameters(const Function& function, void* const* arguments) {
  const auto& parameters = function.interface.parameters;
  require(arguments || parameters.empty());
  std::string packed(function.interface.parameter_size, '\0');
  for (size_t position = 0; position < parameters.size(); ++position) {
    require(arguments[position] != nullptr);
    std::memcpy(&packed[parameters[position].offset], arguments[position], parameters[position].size);
  }
  return packed;
}

std::string copy_parameters(const Function& function, const void* buffer, size_t size) {
  size_t needed = function.interface.parameter_size;
  if (needed == 0) return "";
  require(buffer && size >= needed);
  return std::string(static_cast<const char*>(buffer), needed);
}

void launch(Function& function, const Geometry& geometry, std::string parameters, Stream& stream) {
  require(&function.module.context == &stream.context, Status::kInvalidHandle);
  require(parameters.size() <= kMaxParameterSize);
  check_geometry(function, geometry);
  std::shared_ptr<const Executable> executable = function.executable(geometry.block);
  check_shared_size(function, *executable, geometry.dynamic_shared_size);
  executable->check(geometry);
  if (geometry.cooperative) check_all_blocks_fit(function, geometry);
  Launch command{
      std::move(executable),     function.module.memory, geometry,
      stream.context.stack_size, std::move(parameters),  {function.module.shared_from_this(), &function}};
  add_snapshot_if_needed(command);
  add_tuned_version(command);
  command.to_run().executable->prepare(command.to_run());
  if (trace::is_on()) trace::record_launch(command, stream);
  stream.post(std::move(command));
}

void check_device_allows(const Abilities& abilities, const Executable& executable, const Geometry& geometry) {
  const uint64_t shared_size = executable.static_shared_size() + geometry.dynamic_shared_size;
  if (!fits(geometry.grid, kMaxGrid) || !fits(geometry.block, kMaxBlock) ||
      volume(geometry.block) > max_block_threads(abilities) ||
      shared_size > processor_limits(platform().capability, abilities).block_shared_size) {
    throw Error(Status::kInvalidConfiguration,
                "its grid, block or shared memory is too large for the device");
  }
  executable.check(geometry);
}

uint32_t max_block_threads(const Function& function) {
  const jit::KernelInterface& interface = function.interface;
  uint64_t declared = interface.required_block[0] ? volume(interface.required_block) : interface.max_threads;
  const uint32_t limit = max_block_threads(function.module.abilities);
  return declared ? std::min<uint64_t>(declared, limit) : limit;
}

uint32_t max_dynamic_shared_size(const Function& function, uint32_t static_size) {
  int chosen = function.max_dynamic_shared_size;
  if (chosen != Function::kUnset) return chosen;
  const uint32_t limit = default_shared_size(function.module.abilities);
  return limit - std::min(static_size, limit);
}

void set_max_dynamic_shared_size(Function& function, int size) {
  uint32_t limit = processor_limits(platform().capability, function.module.abilities).block_shared_size;
  require(size >= 0 && uint64_t{function.attributes().shared_size} + size <= limit);
  function.max_dynamic_shared_size = size;
}

uint32_t blocks_per_processor(Function& function, uint32_t threads, size_t dynamic_shared_size) {
  require(threads > 0);
  uint32_t static_size = function.attributes().shared_size;
  if (threads > max_block_threads(function)) return 0;
  if (dynamic_shared_size > max_dynamic_shared_size(function, static_size)) return 0;

  if (function.needs_resident_blocks(threads)) return 1;

  ProcessorLimits limits = processor_limits(platform().capability, function.module.abilities);
  uint32_t warps = (threads + kWarpSize - 1) / kWarpSize;
  uint32_t blocks = std::min(limits.blocks, limits.threads / kWarpSize / warps);
  uint32_t shared_size = static_size + dynamic_shared_size + limits.reserved_shared_size;
  return shared_size ? std::min(blocks, limits.shared_size / shared_size) : blocks;
}

}  // namespace pobi
