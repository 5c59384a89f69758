// Allocating, copying and filling memory, where the runtime's call is not simply the driver's.
#include "core/memory.h"

#include "api/copies.h"
#include "api/runtime/registry.h"
#include "core/transfer.h"
#include "core/virtual_memory.h"

namespace pobi::runtime {
namespace {

constexpr Form kSync = Form::kSynchronous;
constexpr Form kAsync = Form::kAsynchronous;

void copy_linear(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream,
                 Form form) {
  submit_copy({region(to), region(from), {size}}, direction_of(kind), *find_stream(stream), form);
}

void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, Extent extent,
               cudaMemcpyKind kind, cudaStream_t stream, Form form) {
  submit_copy({region(to, to_pitch), region(from, from_pitch), extent}, direction_of(kind),
              *find_stream(stream), form);
}

Extent extent_of(const cudaExtent& extent) { return {extent.width, extent.height, extent.depth}; }

Region box_in(const cudaPitchedPtr& volume, const Extent& extent) {
  return box_within(volume.ptr, volume.pitch, volume.ysize, {}, extent);
}

template <class Box>
void copy_box(const Box& box, cudaStream_t stream, Form form) {
  auto [copy, direction] = transfer_of(box);
  submit_copy(std::move(copy), direction, *find_stream(stream), form);
}

// A copy between peers is one within the device, once both ordinals are known to be good.
cudaMemcpyKind between(int first_device, int second_device) {
  platform().slot(first_device);
  platform().slot(second_device);
  return cudaMemcpyDeviceToDevice;
}

// `host_kind` is the one direction involving the host that makes sense for the call.
char* within_symbol(const void* variable, size_t offset, size_t size, cudaMemcpyKind kind,
                    cudaMemcpyKind host_kind) {
  Symbol symbol = symbol_of(variable);
  require(checked_sum(offset, size) <= symbol.size);
  require(kind == host_kind || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
          Status::kInvalidDirection);
  return symbol.address + offset;
}

void fill(Region to, Extent extent, int value, cudaStream_t stream, Form form) {
  submit_fill({to, extent, static_cast<uint8_t>(value), 1}, *find_stream(stream), form);
}

cudaMemoryType type_of(const Allocation* allocation) {
  if (!allocation) return cudaMemoryTypeUnregistered;
  if (allocation->on_host()) return cudaMemoryTypeHost;
  return allocation->kind == MemoryKind::kManaged ? cudaMemoryTypeManaged : cudaMemoryTypeDevice;
}

}  // namespace

void cudaMalloc(void** pointer, size_t size) {
  *pointer = allocate(current_context(), size, MemoryKind::kDevice);
}

void cudaMallocManaged(void** pointer, size_t size, unsigned flags) {
  require(size > 0 && (flags == cudaMemAttachGlobal || flags == cudaMemAttachHost));
  *pointer = allocate(current_context(), size, MemoryKind::kManaged, flags);
}

void cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  PitchedMemory memory = allocate_pitched(current_context(), width, height, 1);
  *pointer = memory.base;
  *pitch = memory.pitch;
}

void cudaMalloc3D(cudaPitchedPtr* volume, cudaExtent extent) {
  PitchedMemory memory = allocate_pitched(current_context(), extent.width, extent.height, extent.depth);
  *volume = {memory.base, memory.pitch, extent.width, extent.height};
}

// Only the fields that CUDA 12's shorter structure has are written.
void cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  auto allocation = describe_address(pointer);
  void* same = const_cast<void*>(pointer);
  attributes->type = type_of(allocation.get());
  attributes->device = allocation ? allocation->ordinal : cudaInvalidDeviceId;
  attributes->devicePointer = allocation ? same : nullptr;
  attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? nullptr : same;
}

void cudaGetSymbolAddress(void** address, const void* variable) { *address = symbol_of(variable).address; }
void cudaGetSymbolSize(size_t* size, const void* variable) { *size = symbol_of(variable).size; }

void cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  copy_linear(to, from, size, kind, nullptr, kSync);
}

void cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_linear(to, from, size, kind, stream, kAsync);
}

void cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  copy_linear(to, from, size, between(to_device, from_device), nullptr, kSync);
}

void cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t size,
                         cudaStream_t stream) {
  copy_linear(to, from, size, between(to_device, from_device), stream, kAsync);
}

void cudaMemcpyToSymbol(const void* variable, const void* from, size_t size, size_t offset,
                        cudaMemcpyKind kind) {
  char* to = within_symbol(variable, offset, size, kind, cudaMemcpyHostToDevice);
  copy_linear(to, from, size, kind, nullptr, kSync);
}

void cudaMemcpyToSymbolAsync(const void* variable, const void* from, size_t size, size_t offset,
                             cudaMemcpyKind kind, cudaStream_t stream) {
  char* to = within_symbol(variable, offset, size, kind, cudaMemcpyHostToDevice);
  copy_linear(to, from, size, kind, stream, kAsync);
}

void cudaMemcpyFromSymbol(void* to, const void* variable, size_t size, size_t offset, cudaMemcpyKind kind) {
  const char* from = within_symbol(variable, offset, size, kind, cudaMemcpyDeviceToHost);
  copy_linear(to, from, size, kind, nullptr, kSync);
}

void cudaMemcpyFromSymbolAsync(void* to, const void* variable, size_t size, size_t offset,
                               cudaMemcpyKind kind, cudaStream_t stream) {
  const char* from = within_symbol(variable, offset, size, kind, cudaMemcpyDeviceToHost);
  copy_linear(to, from, size, kind, stream, kAsync);
}

void cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                  cudaMemcpyKind kind) {
  copy_rows(to, to_pitch, from, from_pitch, {width, height}, kind, nullptr, kSync);
}

void cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_rows(to, to_pitch, from, from_pitch, {width, height}, kind, stream, kAsync);
}

void cudaMemcpy3D(const cudaMemcpy3DParms* box) { copy_box(*box, nullptr, kSync); }

void cudaMemcpy3DAsync(const cudaMemcpy3DParms* box, cudaStream_t stream) { copy_box(*box, stream, kAsync); }

void cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* box) { copy_box(*box, nullptr, kSync); }

void cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* box, cudaStream_t stream) {
  copy_box(*box, stream, kAsync);
}

void cudaMemset(void* to, int value, size_t size) { fill(region(to), {size}, value, nullptr, kSync); }

void cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  fill(region(to), {size}, value, stream, kAsync);
}

void cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  fill(region(to, pitch), {width, height}, value, nullptr, kSync);
}

void cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  fill(region(to, pitch), {width, height}, value, stream, kAsync);
}

void cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  fill(box_in(to, extent_of(extent)), extent_of(extent), value, nullptr, kSync);
}

void cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
  fill(box_in(to, extent_of(extent)), extent_of(extent), value, stream, kAsync);
}

}  // namespace pobi::runtime
