// What each file of the faces starts from. Their functions are declared by the API tables; an entry
// point has already checked the pointers that its row says must not be null.
#pragma once

#include "api/call.h"
#include "core/context.h"
#include "core/handles.h"
#include "core/platform.h"
#include "faces.h"

namespace pobi {

inline char* to_pointer(CUdeviceptr address) { return reinterpret_cast<char*>(address); }
inline CUdeviceptr to_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <class Handle>
void store_handle(Handle* out, void* handle) {
  *out = static_cast<Handle>(handle);
}

inline void require_flags(unsigned flags, unsigned known) { require((flags & ~known) == 0); }

}  // namespace pobi
