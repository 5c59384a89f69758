// Events that stand for, or hold up, the work of a whole context. Each call works through a stream of its
// own.
#include "api/face.h"
#include "core/event.h"
#include "core/graphs/capture.h"

namespace pobi::driver {
namespace {

std::shared_ptr<Stream> side_stream(CUcontext handle) {
  Context& context = Context::from_handle(handle);
  require(context.alive, Status::kInvalidContext);
  context.check();
  graphs::check_context_wait(context);
  return std::make_shared<Stream>(context, Stream::Kind::kNonBlocking);
}

}  // namespace

void cuCtxRecordEvent(CUcontext context, CUevent handle) {
  std::shared_ptr<Stream> stream = side_stream(context);
  std::shared_ptr<Event> event = handles<Event>().get(handle);
  for (Point& end : outstanding_work(&stream->context)) stream->submit(Wait{std::move(end)});
  event->record(*stream);
}

void cuCtxWaitEvent(CUcontext context, CUevent event) {
  std::shared_ptr<Stream> stream = side_stream(context);
  handles<Event>().get(event)->submit_wait(*stream);
  for (Point& end : stream->outstanding()) hold_up_context(stream->context, std::move(end));
}

}  // namespace pobi::driver
