#include "jit/image.h"

#include <elf.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "jit/client.h"
#include "jit/memory_probe.h"
#include "jit/wire.h"

namespace pobi::jit {
namespace {

constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";
constexpr std::string_view kBundleMagic = "\x7fpobimod";
constexpr uint64_t kBundleVersion = 1;
constexpr uint32_t kLinkedWrapperVersion = 2;
constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;

struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const char* fatbin;
  const char* linked_fatbins;  // in a linked wrapper, an array of pointers that ends in a null one
};

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t payload_size;
  char sizes[12];  // see pobi/containers/fatbin.py
  uint32_t architecture;
  uint32_t source_name_offset;
  uint32_t source_name_size;
  char more_details[24];
};

struct Entry {
  const char* start;
  uint64_t size;
  EntryHeader header;

  bool is_ptx() const { return header.kind == kPtxEntry; }
  bool has_line_information() const { return header.kind == kCubinEntry && header.source_name_size > 0; }

  std::string emptied() const {
    EntryHeader empty = header;
    empty.header_size = sizeof empty;
    empty.payload_size = 0;
    empty.source_name_size = 0;
    return std::string(bytes_of(empty));
  }
};

struct BundleHeader {
  char magic[8];
  uint64_t version;
  uint64_t images_size;
};

[[noreturn]] void refuse(const std::string& origin, const std::string& reason) {
  throw Error(ErrorKind::kInvalidImage,
              origin + " is cut off or damaged: " + reason + ". Rebuild it, or copy it again.");
}

class BundleBuilder {
 public:
  BundleBuilder() : bytes_(Writer().raw(kBundleMagic).u64(kBundleVersion).u64(0).take()) {}

  void add_image(std::string_view image) {
    bytes_ += bytes_of(uint64_t{image.size()});
    bytes_ += image;
  }

  void add_bundle(std::string_view bundle) { bytes_ += bundle.substr(sizeof(BundleHeader)); }

  std::string finish() {
    const uint64_t size = bytes_.size() - sizeof(BundleHeader);
    bytes_.replace(offsetof(BundleHeader, images_size), sizeof size, bytes_of(size));
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
};

// The size of a bundle, from its header.
uint64_t bundle_size(const BundleHeader& header, const std::string& origin) {
  if (header.version != kBundleVersion) {
    throw Error(ErrorKind::kInvalidImage,
                origin + " was linked by a later pobi. Upgrade pobi, or link it again.");
  }
  if (header.images_size > UINT64_MAX - sizeof header) refuse(origin, "its header is not valid");
  return sizeof header + header.images_size;
}

class ImageCopier {
 public:
  explicit ImageCopier(const std::string& origin, bool keeps_code = true)
      : origin_(origin), keeps_code_(keeps_code) {}

  std::string copy(const char* image) {
    if (probe_.starts_with(image, kWrapperMagic)) {
      add_wrapped(load<Wrapper>(image));
    } else {
      add(image);
    }
    return bundle_.finish();
  }

 private:
  void add_wrapped(const Wrapper& wrapper) {
    if (wrapper.version != kLinkedWrapperVersion || !wrapper.linked_fatbins) return add(wrapper.fatbin);
    // The device linker's output is machine code alone. The PTX stays with its inputs.
    const char* slot = wrapper.linked_fatbins;
    for (; const char* piece = load<const char*>(slot); slot += sizeof piece) add(piece);
    if (lacks_ptx_ && lifting_sass()) {
      bundle_ = {};
    } else if (slot != wrapper.linked_fatbins) {
      return;
    }
    add(wrapper.fatbin);
  }

  void add(const char* image) {
    if (probe_.starts_with(image, kFatbinMagic)) {
      bundle_.add_image(without_machine_code(image));
    } else if (probe_.starts_with(image, kBundleMagic)) {
      bundle_.add_bundle(view(image, bundle_size(load<BundleHeader>(image), origin_)));
    } else if (probe_.starts_with(image, ELFMAG)) {
      bundle_.add_image(view(image, elf_size(load<Elf64_Ehdr>(image))));
    } else {
      bundle_.add_image(text(image));
    }
  }

  // Machine code is most of a library's fatbins. Its headers stay, for the message about missing PTX, and
  // its pages are never touched. Where there is no other PTX, cubins with line information stay for theirs,
  // and all stay if they may be lifted.
  std::string without_machine_code(const char* fatbin) {
    auto header = load<FatbinHeader>(fatbin);
    uint64_t size;
    if (header.header_size < sizeof header ||
        __builtin_add_overflow(header.header_size, header.entries_size, &size)) {
      refuse(origin_, "a fatbin's header is not valid");
    }
    std::vector<Entry> entries;
    for (uint64_t offset = header.header_size; offset < size; offset += entries.back().size) {
      entries.push_back(read_entry(fatbin + offset, size - offset));
    }
    const bool has_ptx = std::any_of(entries.begin(), entries.end(), std::mem_fn(&Entry::is_ptx));
    lacks_ptx_ |=
        !has_ptx && std::none_of(entries.begin(), entries.end(), std::mem_fn(&Entry::has_line_information));
    std::string kept(sizeof header, '\0');
    for (const Entry& entry : entries) {
      const bool is_needed = has_ptx ? entry.is_ptx() : entry.has_line_information() || lifting_sass();
      if (keeps_code_ && is_needed) {
        kept += view(entry.start, entry.size);
      } else {
        kept += entry.emptied();
      }
    }
    header.header_size = sizeof header;
    header.entries_size = kept.size() - sizeof header;
    return kept.replace(0, sizeof header, bytes_of(header));
  }

  // `room` is what the fatbin has left.
  Entry read_entry(const char* entry, uint64_t room) {
    if (room < sizeof(EntryHeader)) refuse(origin_, "a fatbin ends inside an entry's header");
    auto header = load<EntryHeader>(entry);
    if (header.header_size < sizeof header || header.header_size > room ||
        header.payload_size > room - header.header_size) {
      refuse(origin_, "an entry does not fit in its fatbin");
    }
    const uint64_t size = header.header_size + header.payload_size;
    view(reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(entry) + size - 1), 1);
    return {entry, size, header};
  }

  // An ELF file ends with one of its two tables.
  static uint64_t elf_size(const Elf64_Ehdr& header) {
    return std::max({uint64_t{sizeof header}, header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize,
                     header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize});
  }

  std::string_view text(const char* start) {
    if (!probe_.can_read(start, 1)) {
      throw Error(ErrorKind::kInvalidImage, origin_ + " is at an address that cannot be read.");
    }
    if (std::optional<std::string_view> text = probe_.c_string(start)) return *text;
    throw Error(ErrorKind::kInvalidImage, origin_ + " has no end: PTX text must end in a zero byte.");
  }

  std::string_view view(const char* start, uint64_t size) {
    if (!probe_.can_read(start, size)) refuse(origin_, "it claims more bytes than are there");
    return {start, size};
  }

  template <typename Plain>
  Plain load(const char* address) {
    return load_unaligned<Plain>(view(address, sizeof(Plain)).data());
  }

  const std::string& origin_;
  const bool keeps_code_;
  bool lacks_ptx_ = false;  // in some fatbin so far
  MemoryProbe probe_;
  BundleBuilder bundle_;
};

bool is_one_fatbin(std::string_view bytes) {
  if (bytes.size() < sizeof(FatbinHeader) || bytes.substr(0, kFatbinMagic.size()) != kFatbinMagic)
    return false;
  const auto header = load_unaligned<FatbinHeader>(bytes.data());
  return header.header_size <= bytes.size() && header.entries_size == bytes.size() - header.header_size;
}

bool is_text(std::string_view bytes) { return bytes.find('\0') == bytes.npos; }

// Takes up to `size` bytes from the front.
std::string_view take(std::string_view& bytes, uint64_t size) {
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(taken.size());
  return taken;
}

void add_ptx_architectures(std::string_view fatbin, std::vector<uint32_t>& found) {
  take(fatbin, load_unaligned<FatbinHeader>(fatbin.data()).header_size);
  while (fatbin.size() >= sizeof(EntryHeader)) {
    const auto entry = load_unaligned<EntryHeader>(fatbin.data());
    if (entry.header_size < sizeof entry) return;
    if (entry.kind == kPtxEntry) found.push_back(entry.architecture);
    take(fatbin, entry.header_size);
    take(fatbin, entry.payload_size);
  }
}

}  // namespace

uint32_t oldest_ptx(std::string_view bundle) {
  std::vector<uint32_t> found;
  take(bundle, sizeof(BundleHeader));
  while (bundle.size() >= sizeof(uint64_t)) {
    const auto size = load_unaligned<uint64_t>(take(bundle, sizeof(uint64_t)).data());
    const std::string_view image = take(bundle, size);
    if (!is_one_fatbin(image)) return 0;
    add_ptx_architectures(image, found);
  }
  return found.empty() ? 0 : *std::min_element(found.begin(), found.end());
}

bool may_lack_ptx(std::string_view bundle) {
  take(bundle, sizeof(BundleHeader));
  while (bundle.size() >= sizeof(uint64_t)) {
    const auto size = load_unaligned<uint64_t>(take(bundle, sizeof(uint64_t)).data());
    const std::string_view image = take(bundle, size);
    if (!is_one_fatbin(image)) {
      if (!is_text(image)) return true;
      continue;
    }
    std::vector<uint32_t> found;
    add_ptx_architectures(image, found);
    if (found.empty()) return true;
  }
  return false;
}

uint32_t oldest_ptx_in_memory(const void* image) try {
  const std::string origin;
  return oldest_ptx(ImageCopier(origin, false).copy(static_cast<const char*>(image)));
} catch (const Error&) {
  return 0;
}

std::string bundle_from_memory(const void* image, const std::string& origin) {
  return ImageCopier(origin).copy(static_cast<const char*>(image));
}

std::string bundle_from_bytes(std::string bytes, const std::string& origin) {
  if (bytes.size() >= sizeof(Wrapper) && bytes.rfind(kWrapperMagic, 0) == 0) {
    return bundle_from_memory(bytes.data(), origin);
  }
  // A fatbin gets one key, whether it comes from a file or from memory.
  if (is_one_fatbin(bytes)) return bundle_from_memory(bytes.data(), origin);
  if (bytes.size() >= sizeof(BundleHeader) && bytes.rfind(kBundleMagic, 0) == 0) {
    const uint64_t size = bundle_size(load_unaligned<BundleHeader>(bytes.data()), origin);
    if (size > bytes.size()) refuse(origin, "it claims more bytes than are there");
    bytes.resize(size);
    return bytes;
  }
  // So does text, with or without the zero that ends it in memory.
  const size_t text_size = bytes.find('\0');
  if (text_size != bytes.npos && bytes.find_first_not_of('\0', text_size) == bytes.npos)
    bytes.resize(text_size);
  BundleBuilder bundle;
  bundle.add_image(bytes);
  return bundle.finish();
}

}  // namespace pobi::jit
