#include "core/variables.h"

#include <algorithm>
#include <cstring>

#include "core/context.h"
#include "core/memory.h"
#include "core/module.h"

namespace pobi {
namespace {

constexpr size_t kDeviceAlignment = 512;

// Memory that is known to the address space for as long as it is held.
std::shared_ptr<void> allocate_known(Context& context, size_t size, size_t align, MemoryKind kind) {
  size = std::max<size_t>(size, 1);
  // No more than is needed, so that the sanitizer knows where the variable ends.
  size_t room = align <= kDeviceAlignment ? size : checked_sum(size, align);
  std::shared_ptr<void> storage = context.device.allocate(room);
  void* base = storage.get();
  std::align(align, size, base, room);
  address_space().add({static_cast<char*>(base), size, kind, context.ordinal, nullptr});
  return {base, [storage](void* known) mutable {
            address_space().remove(known);
            storage.reset();
          }};
}

void write_initializer(const jit::Variable& variable, const jit::ModuleIndex& index,
                       const ModuleMemory& memory) {
  char* address = address_of(variable, memory);
  size_t given = variable.initializer.size();
  std::memcpy(address, variable.initializer.data(), given);
  std::memset(address + given, 0, variable.size - given);
  for (const jit::Relocation& relocation : variable.relocations) {
    auto target = reinterpret_cast<uintptr_t>(address_of(index.variables[relocation.variable], memory));
    uint64_t value = (target + relocation.addend) >> (8 * relocation.first_byte);
    std::memcpy(address + relocation.offset, &value, relocation.size);
  }
}

// Returns false for a managed variable that another module has already placed.
bool place_global(const jit::Variable& variable, Library& library, Context& context, ModuleMemory& memory) {
  auto placed = library.managed_variables.find(&variable);
  bool is_new = placed == library.managed_variables.end();
  MemoryKind kind = variable.managed ? MemoryKind::kManaged : MemoryKind::kDevice;
  std::shared_ptr<void> storage =
      is_new ? allocate_known(context, variable.size, std::max(variable.align, 1u), kind) : placed->second;
  if (variable.place >= memory.globals.size()) memory.globals.resize(variable.place + 1);
  memory.globals[variable.place] = storage.get();
  memory.storage.push_back(storage);
  if (variable.managed) library.managed_variables.emplace(&variable, storage);
  return is_new;
}

}  // namespace

std::shared_ptr<const ModuleMemory> place_variables(Library& library, Context& context) {
  const jit::ModuleIndex& index = library.index();
  auto memory = std::make_shared<ModuleMemory>();
  memory->storage.push_back(allocate_known(context, index.constant_bank_size, 1, MemoryKind::kDevice));
  memory->constants = static_cast<char*>(memory->storage.back().get());
  memory->constants_size = index.constant_bank_size;

  std::lock_guard lock(library.managed_mutex);
  std::vector<const jit::Variable*> fresh;
  for (const jit::Variable& variable : index.variables) {
    if (variable.space == jit::Space::kConstant || place_global(variable, library, context, *memory)) {
      fresh.push_back(&variable);
    }
  }
  for (const jit::Variable* variable : fresh) write_initializer(*variable, index, *memory);
  return memory;
}

char* address_of(const jit::Variable& variable, const ModuleMemory& memory) {
  if (variable.space == jit::Space::kConstant) return memory.constants + variable.place;
  return static_cast<char*>(memory.globals[variable.place]);
}

}  // namespace pobi
