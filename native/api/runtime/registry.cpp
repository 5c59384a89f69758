// The calls that compilers put into programs. Large programs register tens of thousands of kernels before
// main, so registering only takes notes: it initialises nothing and reads no code.
#include "api/runtime/registry.h"

#include <cstdlib>
#include <unordered_map>

#include "core/capability.h"
#include "core/memory.h"

namespace pobi::runtime {
namespace {

struct ManagedVariable {
  void** host_pointer;
  const char* name;
  size_t size;
};

struct Binary {
  void* image;  // first, because the handle is a void** that points here
  std::shared_ptr<Library> library;
  std::vector<const void*> addresses = {};
  std::vector<ManagedVariable> managed_variables = {};
};

struct Registration {
  Binary* binary;
  const char* name;
  bool is_kernel;
  void* kernel = nullptr;
};

// Several binaries may register one address: an instance of a template is merged across them.
struct Registry {
  std::mutex mutex;
  std::unordered_multimap<const void*, Registration> entries;
  std::map<const Library*, std::unordered_map<std::string, const void*>> host_names;  // of kernels in use
};

Binary& binary_of(void** handle) { return *reinterpret_cast<Binary*>(handle); }

void add(void** handle, const void* address, const char* name, bool is_kernel) {
  Registry& registry = immortal<Registry>();
  std::lock_guard lock(registry.mutex);
  registry.entries.emplace(address, Registration{&binary_of(handle), name, is_kernel});
  binary_of(handle).addresses.push_back(address);
}

void remove_entries(const Binary& binary) {
  Registry& registry = immortal<Registry>();
  std::lock_guard lock(registry.mutex);
  registry.host_names.erase(binary.library.get());
  for (const void* address : binary.addresses) {
    auto [entry, end] = registry.entries.equal_range(address);
    while (entry != end)
      entry = entry->second.binary == &binary ? registry.entries.erase(entry) : std::next(entry);
  }
}

}  // namespace

CUfunction kernel_of(const void* function) {
  Registry& registry = immortal<Registry>();
  std::lock_guard lock(registry.mutex);
  auto entry = registry.entries.find(function);
  if (entry == registry.entries.end() || !entry->second.is_kernel) {
    require(handles<Kernel>().find(function) || handles<Function>().find(function),
            Status::kInvalidDeviceFunction);
    return static_cast<CUfunction>(const_cast<void*>(function));
  }
  Registration& registration = entry->second;
  if (!registration.kernel) {
    registration.kernel = registration.binary->library->kernel_handle(registration.name);
    registry.host_names[registration.binary->library.get()][registration.name] = function;
  }
  return static_cast<CUfunction>(registration.kernel);
}

const void* host_name_of(const Function& function) {
  Registry& registry = immortal<Registry>();
  std::lock_guard lock(registry.mutex);
  auto names = registry.host_names.find(function.module.library.get());
  if (names == registry.host_names.end()) return function.handle;
  auto name = names->second.find(function.interface.name);
  return name == names->second.end() ? function.handle : name->second;
}

Symbol symbol_of(const void* variable) {
  Context& context = current_context();
  Registry& registry = immortal<Registry>();
  std::unique_lock lock(registry.mutex);
  auto entry = registry.entries.find(variable);
  if (entry != registry.entries.end()) {
    std::shared_ptr<Library> library = entry->second.binary->library;
    std::string name = entry->second.name;
    lock.unlock();
    return library->module(context)->symbol(name, Status::kInvalidSymbol);
  }
  // In host code, the name of a managed variable stands for its real memory.
  auto managed = address_space().find(variable);
  require(managed && managed->base == variable && managed->kind == MemoryKind::kManaged && !managed->storage,
          Status::kInvalidSymbol);
  return {managed->base, managed->size};
}

void** __cudaRegisterFatBinary(void* image) {
  count_module(image);
  return &(new Binary{image, std::make_shared<Library>(jit::ModuleCode::borrow(image))})->image;
}

// Loading is lazy, so the end of a binary's registrations calls for nothing.
void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void** handle) {
  if (in_forked_child()) return;
  std::unique_ptr<Binary> binary(&binary_of(handle));
  discount_module(binary->image);
  remove_entries(*binary);
  binary->library->unload();
}

void __cudaRegisterFunction(void** handle, const char* host_function, char*, const char* name, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  add(handle, host_function, name, true);
}

void __cudaRegisterVar(void** handle, char* host_variable, char*, const char* name, int, size_t, int, int) {
  add(handle, host_variable, name, false);
}

void __cudaRegisterManagedVar(void** handle, void** host_pointer, char*, const char* name, int, size_t size,
                              int, int) {
  add(handle, host_pointer, name, false);
  binary_of(handle).managed_variables.push_back({host_pointer, name, size});
}

// Called before the host first touches a managed variable. It follows the pointers whatever we answer, so
// after a failure they lead to plain memory, and the program learns of the error from its next launch.
char __cudaInitModule(void** handle) {
  const Binary& binary = binary_of(handle);
  int status = call(Api::kRuntime, kPlain, [&] {
    std::shared_ptr<Module> module = binary.library->module(bound_context());
    for (const ManagedVariable& variable : binary.managed_variables) {
      *variable.host_pointer = module->symbol(variable.name, Status::kInvalidSymbol).address;
    }
  });
  for (const ManagedVariable& variable : binary.managed_variables) {
    if (!*variable.host_pointer) *variable.host_pointer = std::calloc(1, variable.size);
  }
  return status == 0;
}

}  // namespace pobi::runtime
