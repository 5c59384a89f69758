#include "core/tuned.h"

#include <algorithm>

#include "core/context.h"
#include "core/launch.h"
#include "core/module.h"
#include "core/platform.h"
#include "core/variables.h"
#include "core/winners.h"
#include "jit/digest.h"

namespace pobi {
namespace {

using Version = TunedVersions::Version;

// `pobi tune` reads these messages, to be sure of what it has verified and timed.
void report_use(const Function& function) {
  report("the tuned version of " + demangle(function.interface.name) + " is used");
}

void report_miss(const Function& function, const std::string& reason) {
  report("the tuned version of " + demangle(function.interface.name) + " is not used " + reason);
}

std::vector<Version> versions_for(const Function& function) {
  std::vector<Version> versions;
  const DeviceInfo& device = function.module.context.device.info();
  std::string digest;
  for (const Winner& winner : winners()) {
    if (winner.kernel != function.interface.name) continue;
    if (digest.empty()) digest = jit::digest(function.module.library->code->bundle());
    const bool suits_device = winner.device.empty() || winner.device == device.kind + " " + device.name;
    if (suits_device && winner.module_digest == digest && winner.capability == platform().capability) {
      versions.push_back({&winner});
    }
  }
  if (versions.empty() && !digest.empty()) {
    report_miss(function, "with this device or this build of the program; tune it again");
  }
  return versions;
}

void load(Version& version, Module& module) {
  const Winner& winner = *version.winner;
  const Geometry& geometry = winner.new_geometry;
  Context& context = module.context;
  std::shared_ptr<Library> library = module.library;
  version.memory = module.memory;
  if (!winner.code.empty()) {
    library = std::make_shared<Library>(jit::ModuleCode::from_bytes(winner.code, "the tuned kernel"));
    version.memory = place_variables_beside(*library, module, winner.shares_constants);
  }
  auto executable =
      context.device.load(*library->code, winner.new_kernel, geometry.block, context.stack_size);
  check_device_allows(module.abilities, *executable, geometry);
  version.executable = std::move(executable);
}

const Version* find_version(std::vector<Version>& versions, const Launch& launch) {
  Function& function = *launch.function;
  auto covers = [&](const Version& each) { return each.winner->covers(launch); };
  const auto version = std::find_if(versions.begin(), versions.end(), covers);
  if (version == versions.end()) {
    report_miss(function, "for launches with other sizes or arguments than those it was tuned for");
    return nullptr;
  }
  const Executable* loaded = version->executable.get();
  if (loaded && (!loaded->fixed_stack_size || loaded->fixed_stack_size == launch.stack_size))
    return &*version;
  try {
    load(*version, function.module);
  } catch (const std::exception&) {
    report_miss(function, std::string("since it cannot be loaded: ") + current_error().what());
    versions.erase(version);
    return nullptr;
  }
  report_use(function);
  return &*version;
}

}  // namespace

void add_tuned_version(Launch& launch) {
  if (winners().empty()) return;
  TunedVersions& tuned = launch.function->tuned;
  std::lock_guard lock(tuned.mutex);
  if (!tuned.versions) tuned.versions = versions_for(*launch.function);
  if (tuned.versions->empty()) return;
  if (const Version* version = find_version(*tuned.versions, launch)) {
    launch.tuned =
        std::make_shared<Launch>(Launch{version->executable, version->memory, version->winner->new_geometry,
                                        launch.stack_size, launch.parameters, launch.function});
  }
}

}  // namespace pobi
