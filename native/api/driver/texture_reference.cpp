// Texture and surface references. A `.texref` or `.surfref` of a module is a variable that holds a
// descriptor, which is written again whenever the program changes the reference.
#include <algorithm>
#include <map>
#include <optional>

#include "api/driver/resources.h"
#include "api/face.h"
#include "api/formats.h"
#include "core/array_limits.h"
#include "core/module.h"

namespace pobi::driver {
namespace {

struct Settings {
  std::optional<CUDA_RESOURCE_DESC> memory;
  CUDA_TEXTURE_DESC sampling{};
  CUarray_format format = CU_AD_FORMAT_FLOAT;
  unsigned channels = 1;
};

struct Reference {
  DescriptorKind kind;
  std::weak_ptr<Module> module;
  char* variable = nullptr;  // null for one from cuTexRefCreate, which no kernel can name
  Settings settings;
  std::mutex mutex;
};

// So that asking for a name again gives the same handle.
struct NamedReferences {
  std::mutex mutex;
  std::map<std::pair<const void*, std::string>, void*> by_module_and_name;
};

// The index does not mark references, but only they start out as an empty descriptor.
bool declares(const jit::Variable* variable, DescriptorKind kind) {
  return variable && variable->size == sizeof(TextureDescriptor) &&
         variable->initializer == std::string(reinterpret_cast<const char*>(&kind), sizeof kind);
}

void forget_unloaded(NamedReferences& named) {
  auto& entries = named.by_module_and_name;
  for (auto entry = entries.begin(); entry != entries.end();) {
    bool is_loaded = handles<Module>().find(entry->first.first) != nullptr;
    if (!is_loaded) handles<Reference>().remove(entry->second);
    entry = is_loaded ? std::next(entry) : entries.erase(entry);
  }
}

void* named_reference(CUmodule module_handle, const char* name, DescriptorKind kind) {
  std::shared_ptr<Module> module = handles<Module>().get(module_handle);
  require(declares(module->library->find_variable(name), kind), Status::kNotFound);
  auto& named = immortal<NamedReferences>();
  std::lock_guard lock(named.mutex);
  forget_unloaded(named);
  void*& handle = named.by_module_and_name[{module_handle, name}];
  if (!handle) {
    auto reference = std::make_shared<Reference>();
    reference->kind = kind;
    reference->module = module;
    reference->variable = module->symbol(name).address;
    handle = handles<Reference>().add(std::move(reference));
  }
  return handle;
}

std::shared_ptr<Reference> find_reference(const void* handle,
                                          DescriptorKind kind = DescriptorKind::kTexture) {
  std::shared_ptr<Reference> reference = handles<Reference>().get(handle, Status::kInvalidValue);
  require(reference->kind == kind);
  return reference;
}

Settings settings_of(const void* handle, DescriptorKind kind = DescriptorKind::kTexture) {
  std::shared_ptr<Reference> reference = find_reference(handle, kind);
  std::lock_guard lock(reference->mutex);
  return reference->settings;
}

// Null if nothing is bound, or if the program has since destroyed the array.
std::optional<Resource> bound_resource(const Settings& settings) {
  if (!settings.memory) return std::nullopt;
  CUDA_RESOURCE_DESC memory = *settings.memory;
  if (memory.resType == CU_RESOURCE_TYPE_LINEAR) {
    memory.res.linear.format = settings.format;
    memory.res.linear.numChannels = settings.channels;
  } else if (memory.resType == CU_RESOURCE_TYPE_ARRAY) {
    if (!handles<Array>().find(memory.res.array.hArray)) return std::nullopt;
  } else if (memory.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    if (!handles<Mipmap>().find(memory.res.mipmap.hMipmappedArray)) return std::nullopt;
  }
  return resource_of(memory);
}

// Applies `edit`, unless the settings that result are invalid.
template <class Edit>
void change(const void* handle, Edit edit, DescriptorKind kind = DescriptorKind::kTexture) {
  std::shared_ptr<Reference> reference = find_reference(handle, kind);
  std::lock_guard lock(reference->mutex);
  Settings settings = reference->settings;
  edit(settings);
  Sampler sampler = sampler_of(settings.sampling);
  std::optional<Resource> resource = bound_resource(settings);
  std::shared_ptr<Module> module = reference->module.lock();
  if (module && resource) {
    TextureDescriptor descriptor = describe(module->context, kind, *resource, sampler);
    // An empty texture still needs a texel for reads to load and discard.
    if (resource->levels[0].width == 0) descriptor.levels[0].base = to_address(reference->variable);
    // Earlier launches must see the earlier binding.
    module->context.synchronize();
    upload(module->context, reference->variable, &descriptor, sizeof descriptor);
  }
  reference->settings = settings;
}

void bind(const void* handle, const CUDA_RESOURCE_DESC& memory,
          DescriptorKind kind = DescriptorKind::kTexture) {
  Format format = resource_of(memory).format;
  auto edit = [&](Settings& settings) {
    settings.memory = memory;
    settings.format = driver_format(format);
    settings.channels = format.channels;
  };
  change(handle, edit, kind);
}

CUDA_RESOURCE_DESC array_memory(CUarray array) {
  CUDA_RESOURCE_DESC memory{};
  memory.resType = CU_RESOURCE_TYPE_ARRAY;
  memory.res.array.hArray = array;
  return memory;
}

CUDA_RESOURCE_DESC bound_memory(const void* handle, DescriptorKind kind = DescriptorKind::kTexture) {
  Settings settings = settings_of(handle, kind);
  require(settings.memory.has_value());
  return *settings.memory;
}

size_t axis_index(int axis) {
  require(axis >= 0 && axis < 3);
  return axis;
}

}  // namespace

void cuModuleGetTexRef(CUtexref* reference, CUmodule module, const char* name) {
  store_handle(reference, named_reference(module, name, DescriptorKind::kTexture));
}

void cuModuleGetSurfRef(CUsurfref* reference, CUmodule module, const char* name) {
  store_handle(reference, named_reference(module, name, DescriptorKind::kSurface));
}

void cuTexRefCreate(CUtexref* handle) {
  current_context();
  auto reference = std::make_shared<Reference>();
  reference->kind = DescriptorKind::kTexture;
  store_handle(handle, handles<Reference>().add(std::move(reference)));
}

void cuTexRefDestroy(CUtexref handle) {
  require(find_reference(handle)->variable == nullptr);
  handles<Reference>().remove(handle);
}

// Every kernel of a module sees all its references already.
void cuParamSetTexRef(CUfunction function, int unit, CUtexref reference) {
  find_function(function, current_context());
  find_reference(reference);
  require(unit == CU_PARAM_TR_DEFAULT);
}

void cuTexRefSetArray(CUtexref reference, CUarray array, unsigned flags) {
  require_flags(flags, CU_TRSA_OVERRIDE_FORMAT);
  bind(reference, array_memory(array));
}

void cuTexRefSetMipmappedArray(CUtexref reference, CUmipmappedArray mipmap, unsigned flags) {
  require_flags(flags, CU_TRSA_OVERRIDE_FORMAT);
  CUDA_RESOURCE_DESC memory{};
  memory.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  memory.res.mipmap.hMipmappedArray = mipmap;
  bind(reference, memory);
}

void cuTexRefSetAddress_v2(size_t* offset, CUtexref reference, CUdeviceptr address, size_t size) {
  size_t excess = address % kTextureAlignment;
  require(offset || excess == 0);
  CUDA_RESOURCE_DESC memory{};
  memory.resType = CU_RESOURCE_TYPE_LINEAR;
  memory.res.linear.devPtr = address - excess;
  memory.res.linear.sizeInBytes = checked_sum(size, excess);
  change(reference, [&](Settings& settings) {
    settings.memory = memory;
    if (address == 0) settings.memory.reset();
  });
  if (offset) *offset = excess;
}

void cuTexRefSetAddress2D_v3(CUtexref reference, const CUDA_ARRAY_DESCRIPTOR* rows, CUdeviceptr address,
                             size_t pitch) {
  CUDA_RESOURCE_DESC memory{};
  memory.resType = CU_RESOURCE_TYPE_PITCH2D;
  memory.res.pitch2D = {address, rows->Format, rows->NumChannels, rows->Width, rows->Height, pitch};
  bind(reference, memory);
}

// Arrays and pitched memory come with a format of their own.
void cuTexRefSetFormat(CUtexref reference, CUarray_format format, int channels) {
  format_of(format, channels);
  change(reference, [&](Settings& settings) {
    settings.format = format;
    settings.channels = channels;
  });
}

void cuTexRefSetAddressMode(CUtexref reference, int axis, CUaddress_mode mode) {
  change(reference, [&](Settings& settings) { settings.sampling.addressMode[axis_index(axis)] = mode; });
}

void cuTexRefSetFilterMode(CUtexref reference, CUfilter_mode mode) {
  change(reference, [&](Settings& settings) { settings.sampling.filterMode = mode; });
}

void cuTexRefSetMipmapFilterMode(CUtexref reference, CUfilter_mode mode) {
  change(reference, [&](Settings& settings) { settings.sampling.mipmapFilterMode = mode; });
}

void cuTexRefSetMipmapLevelBias(CUtexref reference, float bias) {
  change(reference, [&](Settings& settings) { settings.sampling.mipmapLevelBias = bias; });
}

void cuTexRefSetMipmapLevelClamp(CUtexref reference, float min_level, float max_level) {
  change(reference, [&](Settings& settings) {
    settings.sampling.minMipmapLevelClamp = min_level;
    settings.sampling.maxMipmapLevelClamp = max_level;
  });
}

void cuTexRefSetMaxAnisotropy(CUtexref reference, unsigned ratio) {
  change(reference, [&](Settings& settings) { settings.sampling.maxAnisotropy = ratio; });
}

void cuTexRefSetBorderColor(CUtexref reference, float* color) {
  require(color != nullptr);
  change(reference, [&](Settings& settings) { std::copy_n(color, 4, settings.sampling.borderColor); });
}

void cuTexRefSetFlags(CUtexref reference, unsigned flags) {
  change(reference, [&](Settings& settings) { settings.sampling.flags = flags; });
}

void cuTexRefGetAddress_v2(CUdeviceptr* address, CUtexref reference) {
  CUDA_RESOURCE_DESC memory = bound_memory(reference);
  require(memory.resType == CU_RESOURCE_TYPE_LINEAR || memory.resType == CU_RESOURCE_TYPE_PITCH2D);
  *address = memory.resType == CU_RESOURCE_TYPE_LINEAR ? memory.res.linear.devPtr : memory.res.pitch2D.devPtr;
}

void cuTexRefGetArray(CUarray* array, CUtexref reference) {
  CUDA_RESOURCE_DESC memory = bound_memory(reference);
  require(memory.resType == CU_RESOURCE_TYPE_ARRAY);
  *array = memory.res.array.hArray;
}

void cuTexRefGetMipmappedArray(CUmipmappedArray* mipmap, CUtexref reference) {
  CUDA_RESOURCE_DESC memory = bound_memory(reference);
  require(memory.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY);
  *mipmap = memory.res.mipmap.hMipmappedArray;
}

void cuTexRefGetFormat(CUarray_format* format, int* channels, CUtexref reference) {
  Settings settings = settings_of(reference);
  if (format) *format = settings.format;
  if (channels) *channels = settings.channels;
}

void cuTexRefGetAddressMode(CUaddress_mode* mode, CUtexref reference, int axis) {
  *mode = settings_of(reference).sampling.addressMode[axis_index(axis)];
}

void cuTexRefGetFilterMode(CUfilter_mode* mode, CUtexref reference) {
  *mode = settings_of(reference).sampling.filterMode;
}

void cuTexRefGetMipmapFilterMode(CUfilter_mode* mode, CUtexref reference) {
  *mode = settings_of(reference).sampling.mipmapFilterMode;
}

void cuTexRefGetMipmapLevelBias(float* bias, CUtexref reference) {
  *bias = settings_of(reference).sampling.mipmapLevelBias;
}

void cuTexRefGetMipmapLevelClamp(float* min_level, float* max_level, CUtexref reference) {
  CUDA_TEXTURE_DESC sampling = settings_of(reference).sampling;
  *min_level = sampling.minMipmapLevelClamp;
  *max_level = sampling.maxMipmapLevelClamp;
}

void cuTexRefGetMaxAnisotropy(int* ratio, CUtexref reference) {
  *ratio = settings_of(reference).sampling.maxAnisotropy;
}

void cuTexRefGetBorderColor(float* color, CUtexref reference) {
  require(color != nullptr);
  std::copy_n(settings_of(reference).sampling.borderColor, 4, color);
}

void cuTexRefGetFlags(unsigned* flags, CUtexref reference) { *flags = settings_of(reference).sampling.flags; }

void cuSurfRefSetArray(CUsurfref reference, CUarray array, unsigned flags) {
  require(flags == 0 && (find_array(array)->shape.flags & ArrayShape::kSurface));
  bind(reference, array_memory(array), DescriptorKind::kSurface);
}

void cuSurfRefGetArray(CUarray* array, CUsurfref reference) {
  *array = bound_memory(reference, DescriptorKind::kSurface).res.array.hArray;
}

}  // namespace pobi::driver
