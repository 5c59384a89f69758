// Between the driver's locations and access flags, and the core's.
#pragma once

#include "api/face.h"
#include "core/location.h"

namespace pobi::driver {

// A device or the host. The devices report no NUMA, so the host's one node is 0.
inline Location checked_location(CUmemLocation location) {
  switch (location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE: platform().slot(location.id); return Location::of_device(location.id);
    case CU_MEM_LOCATION_TYPE_HOST: return {Location::Kind::kHost};
    case CU_MEM_LOCATION_TYPE_HOST_NUMA: require(location.id == 0); return {Location::Kind::kHostNode};
    default: throw Error(Status::kInvalidValue);
  }
}

inline CUmemLocation driver_location(Location location) {
  return {static_cast<CUmemLocationType>(location.kind), location.id};
}

// Host memory comes from the first device.
inline int provider_of(Location location) { return location.is_device() ? location.id : 0; }

// Whether memory at a location is to be shareable. Only file descriptors serve for that.
inline bool is_shareable(CUmemAllocationHandleType types, Location location) {
  require(types == CU_MEM_HANDLE_TYPE_NONE || location.kind != Location::Kind::kHost);
  require((types & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) == 0, Status::kNotSupported);
  return types != CU_MEM_HANDLE_TYPE_NONE;
}

inline Access access_of(CUmemAccess_flags flags) {
  switch (flags) {
    case CU_MEM_ACCESS_FLAGS_PROT_NONE: return Access::kNone;
    case CU_MEM_ACCESS_FLAGS_PROT_READ: return Access::kRead;
    case CU_MEM_ACCESS_FLAGS_PROT_READWRITE: return Access::kReadWrite;
    default: throw Error(Status::kInvalidValue);
  }
}

inline CUmemAccess_flags flags_of(Access access) {
  if (access == Access::kNone) return CU_MEM_ACCESS_FLAGS_PROT_NONE;
  return access == Access::kRead ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

}  // namespace pobi::driver
