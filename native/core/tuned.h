// Puts the winners of `pobi tune` in the place of the launches that they were verified for.
// `pobi/assist/tuning/winners.py` writes them, and docs/tuning.md gives their format.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/commands.h"

namespace pobi {

struct Winner;

// What one function keeps of them.
struct TunedVersions {
  struct Version {
    const Winner* winner;
    std::shared_ptr<const Executable> executable = nullptr;  // from its first use
    std::shared_ptr<const ModuleMemory> memory = nullptr;
  };

  std::mutex mutex;
  std::optional<std::vector<Version>> versions;
};

// Sets `launch.tuned` if POBI_TUNED has a winner for it. One that cannot be loaded is reported and left out.
void add_tuned_version(Launch& launch);

}  // namespace pobi
