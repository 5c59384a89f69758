// The entry points of a linked-in runtime stay in the symbol table, as local symbols. Each one that pobi's
// runtime also exports is overwritten, in memory, with a jump through a slot. A library cannot be opened
// while the dynamic loader is reporting an object, so the first call through any slot opens pobi's runtime,
// in the object's own namespace, and binds them all.
//
// A shared runtime under a name that the auditor does not know, as Python wheels make them
// (libcudart-1a2b3c4d.so.12), is treated in the same way.
#include "static_runtime.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>

#include "elf_file.h"
#include "jumps.h"
#include "libraries.h"

namespace pobi::loader {
namespace {

// Every version of the runtime defines this, and every object with kernels calls it.
constexpr char kRuntimeMarker[] = "__cudaRegisterFatBinary";

// The status with which the dynamic loader itself ends a program that it cannot load.
constexpr int kCannotLoad = 127;

[[noreturn]] void fail(const char* action, const char* subject, const char* reason) {
  dprintf(2, "pobi: cannot %s %s: %s\n", action, subject, reason);
  _exit(kCannotLoad);
}

// Never freed: other threads may still call through a slot while their object is being unloaded at exit.
template <class T>
T* allocate(size_t count) {
  void* memory = calloc(count + 1, sizeof(T));
  if (memory == nullptr) fail("replace", "the CUDA runtime", strerror(errno));
  return static_cast<T*>(memory);
}

// The functions that one of pobi's runtimes exports. They are read from its file, which stays mapped.
class Exports {
 public:
  explicit Exports(Library library) : path_(path_of(library)) {
    auto* file = new (allocate<ElfFile>(1)) ElfFile(path_);
    SymbolTable table = file->symbol_table(SHT_DYNSYM);
    auto* names = allocate<std::string_view>(table.symbols().size());
    size_t count = 0;
    for (const Elf64_Sym& symbol : table.symbols()) {
      if (is_defined_function(symbol)) names[count++] = table.name_of(symbol);
    }
    if (count == 0) fail("read", path_, "it is missing or damaged; install pobi again");
    names_ = {names, count};
    std::ranges::sort(names_);
  }

  const char* path() const { return path_; }

  // A lasting copy of `name` if it is exported, else null.
  const char* find(std::string_view name) const {
    if (!name.starts_with("cuda") && !name.starts_with("__cuda")) return nullptr;
    auto found = std::ranges::lower_bound(names_, name);
    return found != names_.end() && *found == name ? found->data() : nullptr;
  }

  size_t count_defined_in(const SymbolTable& table) const {
    return std::ranges::count_if(table.symbols(), [&](const Elf64_Sym& symbol) {
      return is_defined_function(symbol) && find(table.name_of(symbol));
    });
  }

 private:
  const char* path_;
  std::span<std::string_view> names_;
};

// The linker keeps all of a runtime's entry points, used or not, and each version has some of its own.
const Exports& matching_runtime(const SymbolTable& table) {
  static const Exports version_12(Library::kRuntime12);
  static const Exports version_13(Library::kRuntime13);
  return version_12.count_defined_in(table) > version_13.count_defined_in(table) ? version_12 : version_13;
}

struct Replacement;

struct EntryPoint : Slot {
  const char* name;
  std::byte* code;
  size_t size;
  const Replacement* owner;
};

struct Replacement {
  const char* runtime_path;
  Lmid_t link_namespace;
  std::span<EntryPoint> entry_points;
};

// Binding all at once means that later calls never wait for the dynamic loader's lock. Threads that race
// here store the same values.
void bind_all(Slot* slot) {
  const Replacement& replacement = *static_cast<EntryPoint*>(slot)->owner;
  void* runtime = dlmopen(replacement.link_namespace, replacement.runtime_path, RTLD_NOW | RTLD_LOCAL);
  if (runtime == nullptr) fail("load", "its CUDA runtime", dlerror());
  for (EntryPoint& entry : replacement.entry_points) {
    void* target = dlsym(runtime, entry.name);
    if (target == nullptr) fail("load", "its CUDA runtime", dlerror());
    entry.target.store(target, std::memory_order_release);
  }
}

const Replacement& plan_replacement(const link_map& object, Lmid_t link_namespace, const ElfFile& file,
                                    const SymbolTable& table) {
  const Exports& exports = matching_runtime(table);
  auto* replacement = allocate<Replacement>(1);
  auto* entries = allocate<EntryPoint>(exports.count_defined_in(table));
  size_t count = 0;
  for (const Elf64_Sym& symbol : table.symbols()) {
    // What is shorter than a jump can only return a constant.
    if (!is_defined_function(symbol) || symbol.st_size < kNearJumpSize || !file.is_in_code(symbol)) continue;
    const char* name = exports.find(table.name_of(symbol));
    if (name == nullptr) continue;
    auto* code = reinterpret_cast<std::byte*>(object.l_addr + symbol.st_value);
    new (&entries[count++]) EntryPoint{{unbound_target(), bind_all}, name, code, symbol.st_size, replacement};
  }
  *replacement = {exports.path(), link_namespace, {entries, count}};
  return *replacement;
}

// A function with no room for a far jump, such as __cudaLaunchKernel, gets a near jump to a far one. That
// goes in the body of the longest entry point, which is dead code once its start is overwritten.
bool write_jumps(std::span<EntryPoint> entries) {
  const EntryPoint& longest = *std::ranges::max_element(entries, {}, &EntryPoint::size);
  size_t used = kFarJumpSize;
  for (EntryPoint& entry : entries) {
    if (entry.size >= kFarJumpSize) {
      write_far_jump(entry.code, &entry);
      continue;
    }
    if (used + kFarJumpSize > longest.size) return false;
    write_far_jump(longest.code + used, &entry);
    write_near_jump(entry.code, longest.code + used);
    used += kFarJumpSize;
  }
  return true;
}

void patch(const link_map& object, std::span<EntryPoint> entries) {
  auto [first, last] = std::ranges::minmax_element(entries, {}, &EntryPoint::code);
  std::byte* start = first->code - reinterpret_cast<uintptr_t>(first->code) % getauxval(AT_PAGESZ);
  size_t size = last->code + last->size - start;

  constexpr char kAction[] = "replace the CUDA runtime in";
  if (mprotect(start, size, PROT_READ | PROT_WRITE) != 0)
    fail(kAction, display_name(object), strerror(errno));
  if (!write_jumps(entries)) fail(kAction, display_name(object), "link it with `nvcc -cudart shared`");
  if (mprotect(start, size, PROT_READ | PROT_EXEC) != 0) fail(kAction, display_name(object), strerror(errno));
}

bool is_executable(const link_map& object) { return object.l_name[0] == '\0'; }

const char* file_of(const link_map& object) {
  if (!is_executable(object)) return object.l_name;
  // When the program is started as `ld.so PROGRAM`, the process's executable is the dynamic loader.
  bool started_by_hand = getauxval(AT_BASE) == 0;
  return started_by_hand ? display_name(object) : "/proc/self/exe";
}

std::optional<SymbolTable> table_with_runtime(const ElfFile& file) {
  // NVIDIA's runtime opens the driver with dlopen. Few objects import that, and this spares the others a
  // search of their full symbol tables.
  if (!file.symbol_table(SHT_DYNSYM).imports("dlopen")) return std::nullopt;
  for (Elf64_Word type : {SHT_SYMTAB, SHT_DYNSYM}) {
    SymbolTable table = file.symbol_table(type);
    if (table.defines(kRuntimeMarker)) return table;
  }
  return std::nullopt;
}

}  // namespace

const char* display_name(const link_map& object) {
  return is_executable(object) ? reinterpret_cast<const char*>(getauxval(AT_EXECFN)) : object.l_name;
}

void replace_static_runtime(const link_map& object, Lmid_t link_namespace) {
  if (is_ours(object.l_name)) return;
  ElfFile file(file_of(object));
  if (!file.describes(object)) return;
  std::optional<SymbolTable> table = table_with_runtime(file);
  if (!table) return;
  const Replacement& replacement = plan_replacement(object, link_namespace, file, *table);
  if (!replacement.entry_points.empty()) patch(object, replacement.entry_points);
}

bool wants_driver_for_stripped_runtime(const link_map& object) {
  ElfFile file(file_of(object));
  // An object that links the driver cannot even start without it. The driver gives the message then.
  if (file.needs_library("libcuda.so")) return false;
  bool registers_kernels = file.has_section(".nvFatBinSegment");
  bool uses_shared_runtime = file.symbol_table(SHT_DYNSYM).imports(kRuntimeMarker);
  return registers_kernels && !uses_shared_runtime && !table_with_runtime(file);
}

}  // namespace pobi::loader
