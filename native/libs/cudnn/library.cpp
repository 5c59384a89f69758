// Handles, versions and error texts.
#include <cstdio>

#include "core/thread_state.h"
#include "libs/common/versions.h"
#include "libs/cudnn/objects.h"

namespace pobi::libs::cudnn {
namespace {

void take_last_message(char* message, size_t room) {
  if (message && room > 0) std::snprintf(message, room, "%s", this_thread().last_message.c_str());
  this_thread().last_message.clear();
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/library.inc"
