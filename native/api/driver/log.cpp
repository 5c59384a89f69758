// Callbacks get each message that pobi would print, even one that it has printed before.
#include "core/log.h"

#include "api/face.h"

namespace pobi::driver {

void cuLogsRegisterCallback(CUlogsCallback callback, void* data, CUlogsCallbackHandle* handle) {
  require(callback != nullptr);
  const uintptr_t number = add_log_listener(
      [=](std::string message) { callback(data, CU_LOG_LEVEL_ERROR, message.data(), message.size()); });
  if (handle) *handle = reinterpret_cast<CUlogsCallbackHandle>(number);
}

void cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
  require(remove_log_listener(reinterpret_cast<uintptr_t>(handle)));
}

}  // namespace pobi::driver
