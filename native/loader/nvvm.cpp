// A program that finds nvJitLink asks libnvvm for LTO IR, which is an undocumented format. It only passes
// that on to the linker, and pobi's linker takes PTX in its place. So nvvmCompileProgram is wrapped, to drop
// the option.
//
// The wrapper's address goes into the library's table of dynamic symbols, in memory, before anything is
// bound. That serves every kind of binding on any glibc, and leaves the library's code as it is.
#include "nvvm.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstdlib>

#include "elf_file.h"

namespace pobi::loader {
namespace {

using Compile = int (*)(void* program, int count, const char** options);

constexpr int kOutOfMemory = 1;  // an nvvmResult

// A process may hold several releases of the library.
constexpr size_t kMostLibraries = 4;
Compile originals[kMostLibraries];
size_t libraries_seen = 0;

int compile_without_lto(Compile original, void* program, int count, const char** options) {
  if (count <= 0 || options == nullptr) return original(program, count, options);
  auto kept = static_cast<const char**>(calloc(count, sizeof *options));
  if (kept == nullptr) return kOutOfMemory;
  int kept_count = 0;
  for (const char* option : std::span(options, count)) {
    if (option == nullptr || std::string_view(option) != "-gen-lto") kept[kept_count++] = option;
  }
  const int result = original(program, kept_count, kept);
  free(kept);
  return result;
}

template <size_t kLibrary>
int wrapper(void* program, int count, const char** options) {
  return compile_without_lto(originals[kLibrary], program, count, options);
}

constexpr Compile kWrappers[kMostLibraries] = {wrapper<0>, wrapper<1>, wrapper<2>, wrapper<3>};

void store(Elf64_Addr& place, Elf64_Addr value, int protection) {
  const auto address = reinterpret_cast<uintptr_t>(&place);
  void* page = reinterpret_cast<void*>(address - address % getauxval(AT_PAGESZ));
  if (mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  place = value;
  mprotect(page, 1, protection);
}

}  // namespace

// If this fails, the linker refuses the LTO IR and says why.
void divert_link_time_compiles(const link_map& object) {
  if (std::string_view(object.l_name).find("libnvvm") == std::string_view::npos) return;
  const ElfFile file(object.l_name);
  if (!file.describes(object)) return;
  const SymbolTable table = file.symbol_table(SHT_DYNSYM);
  const Elf64_Sym* symbol = table.definition_of("nvvmCompileProgram");
  if (symbol == nullptr || libraries_seen == kMostLibraries) return;

  const Elf64_Addr table_address = file.section_of_type(SHT_DYNSYM)->sh_addr;
  auto& loaded = reinterpret_cast<Elf64_Sym*>(object.l_addr + table_address)[symbol - table.symbols().data()];
  const size_t library = libraries_seen++;
  originals[library] = reinterpret_cast<Compile>(object.l_addr + symbol->st_value);
  store(loaded.st_value, reinterpret_cast<Elf64_Addr>(kWrappers[library]) - object.l_addr,
        file.protection_at(table_address));
}

}  // namespace pobi::loader
