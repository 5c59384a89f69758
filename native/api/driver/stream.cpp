// Streams, host callbacks and events.
#include <algorithm>

#include "api/face.h"
#include "core/event.h"
#include "core/graphs/capture.h"
#include "core/limits.h"
#include "core/shared_event.h"

namespace pobi::driver {
namespace {

std::shared_ptr<Event> find_event(CUevent handle) { return handles<Event>().get(handle); }

Status readiness(bool ready) { return ready ? Status::kSuccess : Status::kNotReady; }

}  // namespace

void cuStreamCreateWithPriority(CUstream* handle, unsigned flags, int priority) {
  Context& context = current_context();
  require_flags(flags, CU_STREAM_NON_BLOCKING);
  auto kind = flags & CU_STREAM_NON_BLOCKING ? Stream::Kind::kNonBlocking : Stream::Kind::kBlocking;
  priority = std::clamp(priority, kGreatestStreamPriority, kLeastStreamPriority);
  store_handle(handle, handles<Stream>().add(std::make_shared<Stream>(context, kind, priority), &context));
}

void cuStreamCreate(CUstream* handle, unsigned flags) { cuStreamCreateWithPriority(handle, flags, 0); }
void cuStreamDestroy_v2(CUstream stream) { graphs::abandon_capture(*handles<Stream>().remove(stream)); }
void cuStreamGetPriority(CUstream stream, int* priority) { *priority = find_stream(stream)->priority; }
void cuStreamGetId(CUstream stream, unsigned long long* id) { *id = find_stream(stream)->id; }
void cuStreamGetDevice(CUstream stream, CUdevice* device) { *device = find_stream(stream)->context.ordinal; }
void cuStreamGetCtx(CUstream stream, CUcontext* context) {
  store_handle(context, find_stream(stream)->context.handle);
}

void cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green_context) {
  cuStreamGetCtx(stream, context);
  if (green_context) *green_context = nullptr;
}

void cuStreamGetFlags(CUstream stream, unsigned* flags) {
  *flags =
      find_stream(stream)->kind == Stream::Kind::kNonBlocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
}

Status cuStreamQuery(CUstream stream) { return readiness(find_stream(stream)->idle()); }
void cuStreamSynchronize(CUstream stream) { find_stream(stream)->synchronize(); }

void cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  require_flags(flags, CU_EVENT_WAIT_EXTERNAL);
  std::shared_ptr<Stream> stream = find_stream(handle);
  if (flags == CU_EVENT_WAIT_DEFAULT) return find_event(event)->hold_up(*stream);
  graphs::capture_work(*stream, {graphs::EventWait{find_event(event), event}});
}

void cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data, unsigned flags) {
  require(callback && flags == 0);
  find_stream(stream)->check_not_captured();
  find_stream(stream)->submit(HostTask{[=](Status status) {
    if (status != Status::kDeinitialized) callback(stream, static_cast<CUresult>(status), data);
  }});
}

void cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  require(function != nullptr);
  find_stream(stream)->submit(HostTask{HostCall{function, data}});
}

void cuEventCreate(CUevent* handle, unsigned flags) {
  Context& context = current_context();
  require_flags(flags, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS);
  bool timed = !(flags & CU_EVENT_DISABLE_TIMING);
  require(!(timed && flags & CU_EVENT_INTERPROCESS));
  auto shared = flags & CU_EVENT_INTERPROCESS ? std::make_shared<SharedEvent>() : nullptr;
  store_handle(handle, handles<Event>().add(std::make_shared<Event>(context, timed, shared), &context));
}

void cuEventDestroy_v2(CUevent event) { handles<Event>().remove(event); }
void cuEventRecord(CUevent event, CUstream stream) { find_event(event)->record(*find_stream(stream)); }

void cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  require_flags(flags, CU_EVENT_RECORD_EXTERNAL);
  if (flags == CU_EVENT_RECORD_DEFAULT) return cuEventRecord(event, stream);
  graphs::capture_work(*find_stream(stream), {graphs::EventRecord{find_event(event), event}});
}

Status cuEventQuery(CUevent event) { return readiness(find_event(event)->happened()); }
void cuEventSynchronize(CUevent event) { find_event(event)->synchronize(); }

Status cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return Event::elapsed(*find_event(start), *find_event(end), *milliseconds);
}

}  // namespace pobi::driver
