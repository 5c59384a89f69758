// The calls of libamdhip64 that pobi makes. Each refuses what the real one would, and says why on stderr.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "card.h"

#define HIP_API extern "C" __attribute__((visibility("default")))

using namespace stand_in;

namespace {

// Offsets in hipDeviceProp_tR0600
enum Property : unsigned {
  kName = 0,
  kUuid = 256,
  kTotalGlobalMem = 288,
  kSharedMemPerBlock = 296,
  kWarpSize = 308,
  kMaxThreadsPerBlock = 320,
  kMultiProcessorCount = 388,
  kCanMapHostMemory = 400,
  kL2CacheSize = 616,
  kMaxThreadsPerMultiProcessor = 624,
  kManagedMemory = 652,
  kConcurrentManagedAccess = 676,
  kGcnArchName = 1160,
  kPropertiesSize = 1472,
};

constexpr int kMemcpyDefault = 4, kMaxThreadsAttribute = 0;
constexpr unsigned kAttachGlobal = 1, kHostCoherent = 0x40000000;
enum LaunchWord : u64 { kBufferPointer = 1, kBufferSize = 2, kEnd = 3 };

Card& card() { return Card::get(); }
u64 number(const void* pointer) { return reinterpret_cast<u64>(pointer); }

Error refuse(const char* call, const char* reason, Error error = kInvalidValue) {
  std::fprintf(stderr, "emulated gfx1100: %s: %s\n", call, reason);
  return error;
}

Error allocate(void** result, Allocation::Kind kind, u64 size) {
  Turn turn;
  *result = size ? reinterpret_cast<void*>(card().allocate(kind, size)) : nullptr;
  return *result || !size ? kSuccess : kOutOfMemory;
}

// Like the real calls, this first waits for all the card's work.
Error release(const char* call, void* pointer, std::initializer_list<Allocation::Kind> kinds) {
  if (!pointer) return kSuccess;
  Turn turn;
  card().wait_for_all();
  const Allocation* allocation = card().find(number(pointer));
  if (!allocation || !std::count(kinds.begin(), kinds.end(), allocation->kind) ||
      (number(pointer) != allocation->region.address && pointer != allocation->region.bytes)) {
    return refuse(call, "this is not the start of an allocation of that kind");
  }
  card().release(Allocation(*allocation));
  return kSuccess;
}

struct Span {
  u8* bytes;  // null if it runs out of its allocation
  bool is_pageable;
};

Span span_of(const void* pointer, u64 size) {
  u8* bytes = static_cast<u8*>(const_cast<void*>(pointer));
  const Allocation* allocation = card().find(number(pointer));
  if (!allocation) return {bytes, true};
  const Region& region = allocation->region;
  if (number(pointer) - region.address < region.size)
    bytes = region.bytes + (number(pointer) - region.address);
  return {size <= u64(region.bytes + region.size - bytes) ? bytes : nullptr, false};
}

template <class Element>
Error set(const char* call, void* pointer, Element value, u64 count, Stream* stream) {
  Turn turn;
  if (!card().has(stream)) return refuse(call, "there is no such stream", kInvalidHandle);
  if (count == 0) return kSuccess;
  const Span span = span_of(pointer, count * sizeof value);
  if (!span.bytes || span.is_pageable) return refuse(call, "the range is not within one allocation");
  if (number(pointer) % sizeof value) return refuse(call, "the address is misaligned");
  card().enqueue(*stream, [=] {
    std::fill_n(reinterpret_cast<Element*>(span.bytes), count, value);
    return false;
  });
  return card().fault;
}

std::list<CodeObject>::iterator find_module(const CodeObject* module) {
  auto& modules = card().modules;
  return std::find_if(modules.begin(), modules.end(),
                      [&](const CodeObject& each) { return &each == module; });
}

bool is_loaded(const Kernel* kernel) {
  const auto& modules = card().modules;
  return std::any_of(modules.begin(), modules.end(),
                     [&](const CodeObject& each) { return each.has(kernel); });
}

}  // namespace

HIP_API Error hipInit(unsigned flags) {
  return flags ? refuse(__func__, "the flags must be zero") : kSuccess;
}

HIP_API Error hipRuntimeGetVersion(int* version) {
  *version = 60400000;
  return kSuccess;
}

HIP_API Error hipGetDeviceCount(int* count) {
  *count = 1;
  return kSuccess;
}

HIP_API Error hipSetDevice(int device) { return device ? kInvalidDevice : kSuccess; }

HIP_API const char* hipGetErrorString(Error error) {
  switch (error) {
    case kSuccess: return "no error";
    case kOutOfMemory: return "out of memory";
    case kIllegalAddress: return "the emulator stopped a kernel";
    default: return "the stand-in library refused the call";
  }
}

HIP_API Error hipMemGetInfo(size_t* free, size_t* total) {
  Turn turn;
  *free = card().free_memory();
  *total = kMemorySize;
  return kSuccess;
}

HIP_API Error hipGetDevicePropertiesR0600(char* properties, int device) {
  if (device) return kInvalidDevice;
  const auto put = [&](Property offset, auto value) {
    std::memcpy(properties + offset, &value, sizeof value);
  };
  const char* wave_size = std::getenv("EMULATOR_WAVE_SIZE");
  std::memset(properties, 0, kPropertiesSize);
  std::strcpy(properties + kName, "Emulated gfx1100");
  std::strcpy(properties + kUuid, "emulated");
  std::strcpy(properties + kGcnArchName, "gfx1100");
  put(kTotalGlobalMem, kMemorySize);
  put(kSharedMemPerBlock, u64(kMaxLds));
  put(kWarpSize, wave_size ? std::atoi(wave_size) : 32);
  put(kMaxThreadsPerBlock, 1024);
  put(kMultiProcessorCount, kProcessors);
  put(kCanMapHostMemory, 1);
  put(kL2CacheSize, 6 << 20);
  put(kMaxThreadsPerMultiProcessor, 2048);
  put(kManagedMemory, 1);
  put(kConcurrentManagedAccess, 1);
  return kSuccess;
}

HIP_API Error hipMalloc(void** result, size_t size) { return allocate(result, Allocation::kDevice, size); }

HIP_API Error hipMallocManaged(void** result, size_t size, unsigned flags) {
  if (flags != kAttachGlobal || size == 0) return refuse(__func__, "the size or the flags are wrong");
  return allocate(result, Allocation::kManaged, size);
}

HIP_API Error hipHostMalloc(void** result, size_t size, unsigned flags) {
  if (!(flags & kHostCoherent)) return refuse(__func__, "only coherent memory is emulated");
  return allocate(result, Allocation::kPinned, size);
}

HIP_API Error hipFree(void* pointer) {
  return release(__func__, pointer, {Allocation::kDevice, Allocation::kManaged});
}

HIP_API Error hipHostFree(void* pointer) { return release(__func__, pointer, {Allocation::kPinned}); }

HIP_API Error hipHostRegister(void* pointer, size_t size, unsigned) {
  if (!pointer || size == 0) return refuse(__func__, "the range is empty");
  Turn turn;
  if (card().find(number(pointer)) || card().find(number(pointer) + size - 1))
    return kHostMemoryAlreadyRegistered;
  return card().allocate(Allocation::kRegistered, size, pointer) ? kSuccess : kOutOfMemory;
}

HIP_API Error hipHostGetDevicePointer(u64* result, u8* pointer, unsigned flags) {
  Turn turn;
  const Allocation* allocation = card().find(number(pointer));
  if (flags || !allocation || allocation->kind == Allocation::kDevice)
    return refuse(__func__, "this is not pinned");
  *result = allocation->region.address + (pointer - allocation->region.bytes);
  return kSuccess;
}

HIP_API Error hipHostUnregister(void* pointer) {
  return release(__func__, pointer, {Allocation::kRegistered}) ? kHostMemoryNotRegistered : kSuccess;
}

HIP_API Error hipStreamCreateWithFlags(Stream** result, unsigned flags) {
  if (flags > 1) return refuse(__func__, "the flags are unknown");
  Turn turn;
  *result = card().create_stream();
  return kSuccess;
}

HIP_API Error hipStreamSynchronize(Stream* stream) {
  Turn turn;
  return card().has(stream) ? card().wait_for(*stream)
                            : refuse(__func__, "there is no such stream", kInvalidHandle);
}

HIP_API Error hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                               size_t height, int direction, Stream* stream) {
  Turn turn;
  if (!card().has(stream)) return refuse(__func__, "there is no such stream", kInvalidHandle);
  if (direction != kMemcpyDefault)
    return refuse(__func__, "only hipMemcpyDefault is emulated", kInvalidMemcpyDirection);
  if (width > to_pitch || width > from_pitch)
    return refuse(__func__, "a pitch is too small", kInvalidPitchValue);
  if (width == 0 || height == 0) return kSuccess;
  const Span target = span_of(to, (height - 1) * to_pitch + width);
  const Span source = span_of(from, (height - 1) * from_pitch + width);
  if (!target.bytes || !source.bytes) return refuse(__func__, "a range is not within one allocation");
  card().enqueue(*stream, [=] {
    for (size_t row = 0; row < height; ++row) {
      std::memmove(target.bytes + row * to_pitch, source.bytes + row * from_pitch, width);
    }
    return false;
  });
  // HIP's documentation says that a copy from or to memory that is not pinned is synchronous.
  return target.is_pageable || source.is_pageable ? card().wait_for(*stream) : card().fault;
}

HIP_API Error hipMemcpyAsync(void* to, const void* from, size_t size, int direction, Stream* stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, direction, stream);
}

HIP_API Error hipMemsetD8Async(void* pointer, u8 value, size_t count, Stream* stream) {
  return set(__func__, pointer, value, count, stream);
}

HIP_API Error hipMemsetD16Async(void* pointer, u16 value, size_t count, Stream* stream) {
  return set(__func__, pointer, value, count, stream);
}

HIP_API Error hipMemsetD32Async(void* pointer, int value, size_t count, Stream* stream) {
  return set(__func__, pointer, value, count, stream);
}

HIP_API Error hipModuleLoadData(CodeObject** result, const u8* image) try {
  Turn turn;
  *result = &card().modules.emplace_back(image, card().memory);
  return kSuccess;
} catch (const Fault& fault) {
  return refuse(__func__, fault.what(), kInvalidImage);
}

HIP_API Error hipModuleGetFunction(const Kernel** result, CodeObject* module, const char* name) {
  Turn turn;
  if (find_module(module) == card().modules.end())
    return refuse(__func__, "there is no such module", kInvalidHandle);
  *result = module->find_kernel(name);
  return *result ? kSuccess : kNotFound;
}

HIP_API Error hipModuleUnload(CodeObject* module) {
  Turn turn;
  if (find_module(module) == card().modules.end())
    return refuse(__func__, "there is no such module", kInvalidHandle);
  if (module->launches) return refuse(__func__, "a launch from this module has not ended");
  card().modules.erase(find_module(module));
  return kSuccess;
}

HIP_API Error hipFuncGetAttribute(int* value, int attribute, const Kernel* kernel) {
  Turn turn;
  if (!is_loaded(kernel)) return refuse(__func__, "there is no such function", kInvalidHandle);
  if (attribute != kMaxThreadsAttribute) return refuse(__func__, "this attribute is not emulated");
  *value = (*kernel->metadata)[".max_flat_workgroup_size"].number;
  return kSuccess;
}

HIP_API Error hipModuleLaunchKernel(const Kernel* kernel, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x,
                                    u32 block_y, u32 block_z, u32 dynamic_lds, Stream* stream,
                                    void** parameters, void** extra) try {
  Turn turn;
  if (!is_loaded(kernel) || !card().has(stream))
    return refuse(__func__, "no such function or stream", kInvalidHandle);
  if (parameters || !extra || number(extra[0]) != kBufferPointer || number(extra[2]) != kBufferSize ||
      number(extra[4]) != kEnd) {
    return refuse(__func__, "only arguments in one buffer are emulated");
  }
  const u8* buffer = static_cast<const u8*>(extra[1]);
  const std::vector<u8> arguments(buffer, buffer + *static_cast<size_t*>(extra[3]));
  const LaunchShape shape{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_lds};
  const auto dispatch = std::make_shared<Dispatch>(*kernel, shape, arguments, kProcessors, card().memory);
  card().enqueue(*stream, [dispatch] { return dispatch->advance(); });
  return card().fault;
} catch (const Fault& fault) {
  return refuse(__func__, fault.what());
}
