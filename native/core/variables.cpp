#include "core/variables.h"

#include <algorithm>
#include <cstring>
#include <deque>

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
  std::shared_ptr<void> storage = context.device.allocate(room, kind);
  void* base = storage.get();
  std::align(align, size, base, room);
  address_space().add({static_cast<char*>(base), size, kind, context.ordinal, nullptr});
  return {base, [storage](void* known) mutable {
            address_space().remove(known);
            storage.reset();
          }};
}

std::string first_bytes(const jit::Variable& variable, const jit::ModuleIndex& index,
                        const ModuleMemory& memory) {
  std::string bytes = variable.initializer;
  for (const jit::Relocation& relocation : variable.relocations) {
    auto target = reinterpret_cast<uintptr_t>(address_of(index.variables[relocation.variable], memory));
    uint64_t value = (target + relocation.addend) >> (8 * relocation.first_byte);
    bytes.resize(std::max<size_t>(bytes.size(), relocation.offset + relocation.size));
    std::memcpy(&bytes[relocation.offset], &value, relocation.size);
  }
  return bytes;
}

// Many small copies to a GPU are far quicker together.
class Uploads {
 public:
  // Zeros follow the bytes.
  void add(char* to, std::string bytes, size_t size) {
    std::string& kept = bytes_.emplace_back(std::move(bytes));
    if (!kept.empty()) commands_.push_back(Copy{{to}, {kept.data()}, {kept.size()}});
    if (size > kept.size()) commands_.push_back(Fill{{to + kept.size()}, {size - kept.size()}, 0, 1});
  }

  void run(Context& context) const {
    std::vector<const Command*> batch;
    for (const Command& command : commands_) batch.push_back(&command);
    if (!batch.empty()) context.device.run(batch, context.services);
  }

 private:
  std::deque<std::string> bytes_;
  std::vector<Command> commands_;
};

void add_table(ModuleMemory& memory, Context& context, Uploads& uploads) {
  const size_t size = memory.globals.size() * sizeof(void*);
  memory.storage.push_back(context.device.allocate(size));
  memory.table = static_cast<char*>(memory.storage.back().get());
  uploads.add(memory.table, {reinterpret_cast<const char*>(memory.globals.data()), size}, size);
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

bool borrow_global(const jit::Variable& variable, const Module& original, ModuleMemory& memory) {
  const jit::Variable* twin = original.library->find_variable(variable.name);
  if (!twin || twin->size != variable.size || twin->space != jit::Space::kGlobal) return false;
  if (variable.place >= memory.globals.size()) memory.globals.resize(variable.place + 1);
  memory.globals[variable.place] = address_of(*twin, *original.memory);
  return true;
}

std::shared_ptr<ModuleMemory> place(Library& library, Context& context, const Module* original) {
  const jit::ModuleIndex& index = library.index();
  auto memory = std::make_shared<ModuleMemory>();
  memory->storage.push_back(allocate_known(context, index.constant_bank_size, 1, MemoryKind::kDevice));
  memory->constants = static_cast<char*>(memory->storage.back().get());
  memory->constants_size = index.constant_bank_size;

  std::lock_guard lock(library.managed_mutex);
  std::vector<const jit::Variable*> fresh;
  for (const jit::Variable& variable : index.variables) {
    const bool is_global = variable.space == jit::Space::kGlobal;
    if (is_global && original && borrow_global(variable, *original, *memory)) continue;
    if (!is_global || place_global(variable, library, context, *memory)) fresh.push_back(&variable);
  }
  Uploads uploads;
  for (const jit::Variable* variable : fresh) {
    uploads.add(address_of(*variable, *memory), first_bytes(*variable, index, *memory), variable->size);
  }
  if (!context.device.info().is_cpu() && !memory->globals.empty()) add_table(*memory, context, uploads);
  uploads.run(context);
  return memory;
}

}  // namespace

std::shared_ptr<const ModuleMemory> place_variables(Library& library, Context& context) {
  return place(library, context, nullptr);
}

std::shared_ptr<const ModuleMemory> place_variables_beside(Library& library, const Module& original,
                                                           bool shares_constants) {
  std::shared_ptr<ModuleMemory> memory = place(library, original.context, &original);
  if (shares_constants) {
    memory->constants = original.memory->constants;
    memory->constants_size = original.memory->constants_size;
  }
  return memory;
}

char* address_of(const jit::Variable& variable, const ModuleMemory& memory) {
  if (variable.space == jit::Space::kConstant) return memory.constants + variable.place;
  return static_cast<char*>(memory.globals[variable.place]);
}

}  // namespace pobi
