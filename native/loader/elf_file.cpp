#include "elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace pobi::loader {
namespace {

std::span<const char> map_file(const char* path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  struct stat status;
  void* start = MAP_FAILED;
  if (fstat(descriptor, &status) == 0) {
    start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  }
  close(descriptor);
  if (start == MAP_FAILED) return {};
  return {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

const char* string_at(std::span<const char> table, size_t offset) {
  return offset < table.size() ? &table[offset] : "";
}

}  // namespace

const char* SymbolTable::name_of(const Elf64_Sym& symbol) const { return string_at(names_, symbol.st_name); }

const Elf64_Sym* SymbolTable::definition_of(const char* function) const {
  auto found = std::ranges::find_if(symbols_, [&](const Elf64_Sym& symbol) {
    return is_defined_function(symbol) && strcmp(name_of(symbol), function) == 0;
  });
  return found == symbols_.end() ? nullptr : &*found;
}

bool SymbolTable::imports(const char* name) const {
  return std::ranges::any_of(symbols_, [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx == SHN_UNDEF && strcmp(name_of(symbol), name) == 0;
  });
}

template <class T>
std::span<const T> ElfFile::array_at(size_t offset, size_t bytes) const {
  if (offset > bytes_.size() || bytes > bytes_.size() - offset || offset % alignof(T) != 0) return {};
  return {reinterpret_cast<const T*>(bytes_.data() + offset), bytes / sizeof(T)};
}

ElfFile::ElfFile(const char* path) : bytes_(map_file(path)) {
  auto headers = array_at<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
  if (headers.empty()) return;
  const Elf64_Ehdr& header = headers[0];
  if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return;
  segments_ = array_at<Elf64_Phdr>(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  sections_ = array_at<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  section_names_ = strings(header.e_shstrndx);
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

// Empty unless the table ends in a zero byte, so that every string in it ends too.
std::span<const char> ElfFile::strings(size_t section) const {
  if (section >= sections_.size()) return {};
  auto table = array_at<char>(sections_[section].sh_offset, sections_[section].sh_size);
  return !table.empty() && table.back() == '\0' ? table : std::span<const char>();
}

const Elf64_Shdr* ElfFile::section_of_type(Elf64_Word type) const {
  auto found = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
  return found == sections_.end() ? nullptr : &*found;
}

bool ElfFile::describes(const link_map& object) const {
  const Elf64_Shdr* dynamic = section_of_type(SHT_DYNAMIC);
  return dynamic && object.l_addr + dynamic->sh_addr == reinterpret_cast<uintptr_t>(object.l_ld);
}

bool ElfFile::has_section(std::string_view name) const {
  return std::ranges::any_of(sections_, [&](const Elf64_Shdr& section) {
    return string_at(section_names_, section.sh_name) == name;
  });
}

SymbolTable ElfFile::symbol_table(Elf64_Word type) const {
  const Elf64_Shdr* section = section_of_type(type);
  if (section == nullptr) return {};
  return {array_at<Elf64_Sym>(section->sh_offset, section->sh_size), strings(section->sh_link)};
}

bool ElfFile::needs_library(std::string_view part_of_name) const {
  const Elf64_Shdr* section = section_of_type(SHT_DYNAMIC);
  if (section == nullptr) return false;
  for (const Elf64_Dyn& entry : array_at<Elf64_Dyn>(section->sh_offset, section->sh_size)) {
    if (entry.d_tag != DT_NEEDED) continue;
    std::string_view name = string_at(strings(section->sh_link), entry.d_un.d_val);
    if (name.find(part_of_name) != name.npos) return true;
  }
  return false;
}

bool ElfFile::is_in_code(const Elf64_Sym& symbol) const {
  if (symbol.st_shndx >= sections_.size()) return false;
  const Elf64_Shdr& section = sections_[symbol.st_shndx];
  size_t offset = symbol.st_value - section.sh_addr;
  return (section.sh_flags & SHF_EXECINSTR) && offset <= section.sh_size &&
         symbol.st_size <= section.sh_size - offset;
}

int ElfFile::protection_at(Elf64_Addr address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_memsz) continue;
    return PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) | (segment.p_flags & PF_X ? PROT_EXEC : 0);
  }
  return PROT_READ;
}

}  // namespace pobi::loader
