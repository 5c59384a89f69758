// The sections and symbols of an ELF file on disk. The dynamic loader maps neither the section headers nor
// the full symbol table, and never checks them, so nothing in them is trusted here.
#pragma once

#include <elf.h>
#include <link.h>

#include <span>
#include <string_view>

namespace pobi::loader {

class SymbolTable {
 public:
  SymbolTable() = default;
  SymbolTable(std::span<const Elf64_Sym> symbols, std::span<const char> names)
      : symbols_(symbols), names_(names) {}

  std::span<const Elf64_Sym> symbols() const { return symbols_; }
  const char* name_of(const Elf64_Sym& symbol) const;
  const Elf64_Sym* definition_of(const char* function) const;  // or null
  bool defines(const char* function) const { return definition_of(function) != nullptr; }
  bool imports(const char* name) const;

 private:
  std::span<const Elf64_Sym> symbols_;
  std::span<const char> names_;
};

inline bool is_defined_function(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
}

// A file that cannot be read, or is not 64-bit ELF, has no sections and no symbols.
class ElfFile {
 public:
  explicit ElfFile(const char* path);
  ~ElfFile();
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  // Guards against a file that was replaced after the object was mapped from it.
  bool describes(const link_map& object) const;
  const Elf64_Shdr* section_of_type(Elf64_Word type) const;
  bool has_section(std::string_view name) const;
  SymbolTable symbol_table(Elf64_Word type) const;  // SHT_SYMTAB or SHT_DYNSYM
  bool needs_library(std::string_view part_of_name) const;
  bool is_in_code(const Elf64_Sym& symbol) const;
  int protection_at(Elf64_Addr address) const;  // of the segment there, as mprotect takes it

 private:
  template <class T>
  std::span<const T> array_at(size_t offset, size_t bytes) const;
  std::span<const char> strings(size_t section) const;

  std::span<const char> bytes_;
  std::span<const Elf64_Phdr> segments_;
  std::span<const Elf64_Shdr> sections_;
  std::span<const char> section_names_;
};

}  // namespace pobi::loader
