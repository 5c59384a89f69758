// cuDNN's handles and descriptors, which programs make empty and then fill in.
#pragma once

#include "core/handles.h"
#include "cudnn/api.h"
#include "libs/common/queue.h"

namespace pobi::libs::cudnn {

struct Handle : Binding {};

template <class T, class Pointer>
void create(Pointer* handle) {
  *handle = static_cast<Pointer>(handles<T>().add(std::make_shared<T>()));
}

template <class T>
void destroy(const void* handle) {
  if (handle) handles<T>().remove(handle);
}

// The reference is good until the program destroys the object.
template <class T>
T& find(const void* handle) {
  return *handles<T>().get(handle);
}

inline const Binding& binding(cudnnHandle_t handle) { return find<Handle>(handle); }

// For the results of a Get call, which may be null.
template <class To, class From>
void give(To* to, From value) {
  if (to) *to = static_cast<To>(value);
}

template <class Enumeration>
Enumeration up_to(Enumeration last, Enumeration value) {
  require(static_cast<unsigned>(value) <= static_cast<unsigned>(last));
  return value;
}

// Calls take what scratch memory they need from the device.
inline void need_no_space(cudnnHandle_t handle, size_t* size) {
  binding(handle);
  *size = 0;
}

}  // namespace pobi::libs::cudnn
