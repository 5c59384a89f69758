#include "core/device.h"

namespace pobi {

void Device::run(const std::vector<const Command*>& batch, Services& services) {
  for (const Command* command : batch) {
    if (const auto* launch = std::get_if<Launch>(command)) run(launch->to_run(), services);
    if (const auto* copy = std::get_if<Copy>(command)) run(*copy);
    if (const auto* fill = std::get_if<Fill>(command)) run(*fill);
  }
}

void Device::run(const Routine& routine) {
  struct Alone final : Crew {
  } alone;
  routine.function(alone);
}

void require_feature(bool has, const DeviceInfo& info, const char* feature) {
  if (has) return;
  throw Error(Status::kNotSupported, std::string(feature) + " is not supported on " + info.identifier() +
                                         " (" + info.name + "); it works with `--device cpu`");
}

}  // namespace pobi
