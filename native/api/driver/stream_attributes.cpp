// The attributes of streams. They are hints for a GPU's caches and scheduler, which are checked and
// remembered.
#include <algorithm>

#include "api/face.h"
#include "core/limits.h"

namespace pobi::driver {
namespace {

void check_window(const CUaccessPolicyWindow& window) {
  require(window.num_bytes <= kMaxAccessPolicyWindow && window.hitRatio >= 0 && window.hitRatio <= 1);
  require(static_cast<unsigned>(window.hitProp) <= CU_ACCESS_PROPERTY_PERSISTING);
  require(static_cast<unsigned>(window.missProp) <= CU_ACCESS_PROPERTY_STREAMING);
}

void check_value(CUstreamAttrID attribute, const CUstreamAttrValue& value) {
  switch (attribute) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW: return check_window(value.accessPolicyWindow);
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
      return require(value.syncPolicy >= CU_SYNC_POLICY_AUTO &&
                     value.syncPolicy <= CU_SYNC_POLICY_BLOCKING_SYNC);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      return require(static_cast<unsigned>(value.memSyncDomain) <= CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:  // there is one domain
      return require(value.memSyncDomainMap.default_ == 0 && value.memSyncDomainMap.remote == 0);
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
      return require(value.nvlinkUtilCentricScheduling <= 1);
    default: throw Error(Status::kInvalidValue);
  }
}

CUstreamAttrValue initial_value(CUstreamAttrID attribute) {
  CUstreamAttrValue value{};
  if (attribute == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY) value.syncPolicy = CU_SYNC_POLICY_AUTO;
  check_value(attribute, value);
  return value;
}

}  // namespace

void cuStreamSetAttribute(CUstream handle, CUstreamAttrID attribute, const CUstreamAttrValue* value) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  if (attribute == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
    stream->priority = std::clamp(value->priority, kGreatestStreamPriority, kLeastStreamPriority);
    return;
  }
  check_value(attribute, *value);
  std::lock_guard lock(stream->attributes_mutex);
  stream->attributes[attribute].assign(value->pad, sizeof value->pad);
}

void cuStreamGetAttribute(CUstream handle, CUstreamAttrID attribute, CUstreamAttrValue* value) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  if (attribute == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
    value->priority = stream->priority;
    return;
  }
  *value = initial_value(attribute);
  std::lock_guard lock(stream->attributes_mutex);
  auto chosen = stream->attributes.find(attribute);
  if (chosen != stream->attributes.end()) chosen->second.copy(value->pad, sizeof value->pad);
}

void cuStreamCopyAttributes(CUstream target_handle, CUstream source_handle) {
  std::shared_ptr<Stream> target = find_stream(target_handle);
  std::shared_ptr<Stream> source = find_stream(source_handle);
  require(&target->context == &source->context);
  if (target == source) return;
  std::scoped_lock lock(target->attributes_mutex, source->attributes_mutex);
  target->attributes = source->attributes;
  target->priority = source->priority.load();
}

}  // namespace pobi::driver
