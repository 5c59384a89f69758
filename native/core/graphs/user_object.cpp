#include "core/graphs/user_object.h"

#include <climits>

#include "core/context.h"
#include "core/handles.h"
#include "core/platform.h"

namespace pobi::graphs {
namespace {

using Entry = std::weak_ptr<UserObject>;

// The program's destructors run here, because the thread that drops the last reference may hold a lock that
// they need.
struct Destructors {
  std::shared_ptr<Stream> stream =
      std::make_shared<Stream>(platform().slot(0).primary_context(), Stream::Kind::kNonBlocking);
};

}  // namespace

void check_reference_count(unsigned count) { require(count > 0 && count <= INT_MAX); }

void* UserObject::create(HostCall destroy, unsigned references) {
  require(destroy.function != nullptr);
  check_reference_count(references);
  auto object = std::make_shared<UserObject>(destroy);
  object->handle_ = handles<Entry>().add(std::make_shared<Entry>(object));
  object->retain(references);
  return object->handle_;
}

std::shared_ptr<UserObject> UserObject::find(const void* handle) {
  std::shared_ptr<UserObject> object = handles<Entry>().get(handle, Status::kInvalidValue)->lock();
  require(object != nullptr);
  return object;
}

UserObject::~UserObject() {
  try {
    handles<Entry>().remove(handle_);
    immortal<Destructors>().stream->enqueue(HostTask{[destroy = destroy_](Status status) {
      if (status != Status::kDeinitialized) destroy.function(destroy.data);
    }});
  } catch (const std::exception&) {
    report(std::string("cannot run a user object's destructor: ") + current_error().what());
  }
}

void UserObject::retain(unsigned count) {
  check_reference_count(count);
  references_ += count;
  self_ = shared_from_this();
}

void UserObject::release(unsigned count) {
  check_reference_count(count);
  require(count <= references_);
  references_ -= count;
  if (references_ == 0) self_ = nullptr;
}

}  // namespace pobi::graphs
