/* nvrtcGetTypeName, which a program asks nvrtc.h for by defining NVRTC_GET_TYPE_NAME as 1. */
#pragma once

#include <stdlib.h>

#if defined(__cplusplus) && defined(NVRTC_GET_TYPE_NAME) && NVRTC_GET_TYPE_NAME
#include <cxxabi.h>

#include <string>
#include <typeinfo>

inline nvrtcResult nvrtcGetTypeName(const std::type_info& type, std::string* name) {
  char* readable = abi::__cxa_demangle(type.name(), NULL, NULL, NULL);
  if (!readable) return NVRTC_ERROR_INTERNAL_ERROR;
  name->assign(readable);
  free(readable);
  return NVRTC_SUCCESS;
}

/* typeid drops const and references, but not from a template's argument. */
template <class _Tp>
struct __pobi_exactly {};

template <class _Tp>
nvrtcResult nvrtcGetTypeName(std::string* name) {
  std::string wrapped;
  if (nvrtcResult failure = nvrtcGetTypeName(typeid(__pobi_exactly<_Tp>), &wrapped)) return failure;
  name->assign(wrapped.begin() + wrapped.find('<') + 1, wrapped.end() - 1);
  return NVRTC_SUCCESS;
}
#endif
