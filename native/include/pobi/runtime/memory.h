// The C++ forms of the runtime's calls on memory: typed pointers, and device variables passed by name.
#pragma once

#include <cuda_runtime_api.h>

template <class _Tp>
inline cudaError_t cudaMalloc(_Tp** pointer, size_t bytes) {
  return ::cudaMalloc((void**)pointer, bytes);
}

template <class _Tp>
inline cudaError_t cudaMallocPitch(_Tp** pointer, size_t* pitch, size_t width, size_t height) {
  return ::cudaMallocPitch((void**)pointer, pitch, width, height);
}

template <class _Tp>
inline cudaError_t cudaMallocManaged(_Tp** pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
  return ::cudaMallocManaged((void**)pointer, bytes, flags);
}

template <class _Tp>
inline cudaError_t cudaHostAlloc(_Tp** pointer, size_t bytes, unsigned flags) {
  return ::cudaHostAlloc((void**)pointer, bytes, flags);
}

template <class _Tp>
inline cudaError_t cudaMallocHost(_Tp** pointer, size_t bytes, unsigned flags = cudaHostAllocDefault) {
  return ::cudaHostAlloc((void**)pointer, bytes, flags);
}

template <class _Tp>
inline cudaError_t cudaHostGetDevicePointer(_Tp** pointer, void* host, unsigned flags) {
  return ::cudaHostGetDevicePointer((void**)pointer, host, flags);
}

template <class _Tp>
inline cudaError_t cudaMallocAsync(_Tp** pointer, size_t bytes, cudaStream_t stream) {
  return ::cudaMallocAsync((void**)pointer, bytes, stream);
}

template <class _Tp>
inline cudaError_t cudaMallocFromPoolAsync(_Tp** pointer, size_t bytes, cudaMemPool_t pool,
                                           cudaStream_t stream) {
  return ::cudaMallocFromPoolAsync((void**)pointer, bytes, pool, stream);
}

template <class _Tp>
inline cudaError_t cudaMallocAsync(_Tp** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return ::cudaMallocFromPoolAsync((void**)pointer, bytes, pool, stream);
}

template <class _Tp>
inline cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, _Tp* pointer, size_t bytes = 0,
                                            unsigned flags = cudaMemAttachSingle) {
  return ::cudaStreamAttachMemAsync(stream, (void*)pointer, bytes, flags);
}

namespace __pobi {
// The runtime knows a device variable by the address of its stand-in on the host.
template <class _Tp>
inline const void* symbol(const _Tp& variable) {
  return (const void*)__builtin_addressof(variable);
}
}  // namespace __pobi

template <class _Tp>
inline cudaError_t cudaMemcpyToSymbol(const _Tp& symbol, const void* source, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return ::cudaMemcpyToSymbol(__pobi::symbol(symbol), source, bytes, offset, kind);
}

template <class _Tp>
inline cudaError_t cudaMemcpyToSymbolAsync(const _Tp& symbol, const void* source, size_t bytes,
                                           size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                           cudaStream_t stream = 0) {
  return ::cudaMemcpyToSymbolAsync(__pobi::symbol(symbol), source, bytes, offset, kind, stream);
}

template <class _Tp>
inline cudaError_t cudaMemcpyFromSymbol(void* target, const _Tp& symbol, size_t bytes, size_t offset = 0,
                                        cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return ::cudaMemcpyFromSymbol(target, __pobi::symbol(symbol), bytes, offset, kind);
}

template <class _Tp>
inline cudaError_t cudaMemcpyFromSymbolAsync(void* target, const _Tp& symbol, size_t bytes, size_t offset = 0,
                                             cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                             cudaStream_t stream = 0) {
  return ::cudaMemcpyFromSymbolAsync(target, __pobi::symbol(symbol), bytes, offset, kind, stream);
}

template <class _Tp>
inline cudaError_t cudaGetSymbolAddress(void** pointer, const _Tp& symbol) {
  return ::cudaGetSymbolAddress(pointer, __pobi::symbol(symbol));
}

template <class _Tp>
inline cudaError_t cudaGetSymbolSize(size_t* bytes, const _Tp& symbol) {
  return ::cudaGetSymbolSize(bytes, __pobi::symbol(symbol));
}

template <class _Tp>
inline cudaError_t cudaLibraryGetGlobal(_Tp** pointer, size_t* bytes, cudaLibrary_t library,
                                        const char* name) {
  return ::cudaLibraryGetGlobal((void**)pointer, bytes, library, name);
}

template <class _Tp>
inline cudaError_t cudaLibraryGetManaged(_Tp** pointer, size_t* bytes, cudaLibrary_t library,
                                         const char* name) {
  return ::cudaLibraryGetManaged((void**)pointer, bytes, library, name);
}
