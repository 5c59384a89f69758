#include "core/winners.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "core/memory.h"
#include "jit/digest.h"
#include "jit/system.h"
#include "jit/wire.h"

namespace pobi {
namespace {

constexpr std::string_view kMagic = "\x7fpobiwin";
constexpr std::string_view kSuffix = ".winner";
constexpr uint32_t kVersion = 1;
constexpr size_t kHeaderSize = kMagic.size() + sizeof kVersion + jit::kDigestSize;
constexpr off_t kLargestFile = 128 << 20;

void refuse_unless(bool is_fine, const std::string& problem = "it is damaged") {
  if (!is_fine) throw Error(Status::kInvalidImage, problem);
}

std::string read_file(const std::string& path) {
  const jit::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status;
  if (!file || fstat(file.get(), &status) != 0) refuse_unless(false, jit::describe_errno(errno));
  refuse_unless(S_ISREG(status.st_mode) && status.st_size <= kLargestFile);
  std::string bytes(status.st_size, '\0');
  refuse_unless(jit::read_exactly(file.get(), bytes.data(), bytes.size()));
  return bytes;
}

Geometry read_geometry(jit::Reader& reader) {
  return {
      {reader.u32(), reader.u32(), reader.u32()}, {reader.u32(), reader.u32(), reader.u32()}, reader.u32()};
}

Winner decode(std::string_view bytes) {
  refuse_unless(bytes.size() >= kHeaderSize && bytes.substr(0, kMagic.size()) == kMagic);
  refuse_unless(jit::load_unaligned<uint32_t>(&bytes[kMagic.size()]) == kVersion, "a later pobi wrote it");
  const std::string_view body = bytes.substr(kHeaderSize);
  refuse_unless(jit::digest(body) == bytes.substr(kHeaderSize - jit::kDigestSize, jit::kDigestSize));

  jit::Reader reader(body);
  Winner winner;
  winner.kernel = reader.blob();
  winner.module_digest = reader.blob();
  winner.capability = reader.u32();
  winner.device = reader.blob();
  winner.geometry = read_geometry(reader);
  winner.mask = reader.blob();
  winner.choices = reader.list();
  for (uint32_t count = reader.u32(); count > 0; --count) {
    const Winner::Pointer pointer{reader.u32(), reader.u32(), reader.u64()};
    refuse_unless(pointer.offset + sizeof(uint64_t) <= winner.mask.size());
    winner.pointers.push_back(pointer);
  }
  winner.new_geometry = read_geometry(reader);
  winner.new_kernel = reader.blob();
  winner.code = reader.blob();
  winner.shares_constants = reader.u32();
  return winner;
}

std::vector<std::string> winner_files(const std::string& folder) {
  std::vector<std::string> paths;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) {
    report("cannot read " + folder + ", which POBI_TUNED names: " + jit::describe_errno(errno));
    return paths;
  }
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name.size() > kSuffix.size() && name.substr(name.size() - kSuffix.size()) == kSuffix) {
      paths.push_back(folder + "/" + entry->d_name);
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<Winner> read_winners() {
  std::vector<Winner> found;
  const std::string folder = jit::environment("POBI_TUNED");
  if (folder.empty()) return found;
  for (const std::string& path : winner_files(folder)) {
    try {
      found.push_back(decode(read_file(path)));
    } catch (const std::exception& error) {
      report(path + " is not used: " + error.what() + ". Run `pobi tune` again.");
    }
  }
  return found;
}

bool lie_as_before(const std::vector<Winner::Pointer>& pointers, const std::string& parameters) {
  std::vector<const char*> addresses, bases;
  for (const Winner::Pointer& pointer : pointers) {
    const char* address =
        addresses.emplace_back(jit::load_unaligned<const char*>(&parameters[pointer.offset]));
    const auto allocation = address_space().find(address);
    bases.push_back(allocation ? allocation->base : address);
    const size_t first = std::find(bases.begin(), bases.end(), bases.back()) - bases.begin();
    if (!address || first != pointer.first || uint64_t(address - addresses[first]) != pointer.distance)
      return false;
  }
  return true;
}

}  // namespace

bool Winner::covers(const Launch& launch) const {
  const Geometry& asked = launch.geometry;
  if (asked.grid != geometry.grid || asked.block != geometry.block || asked.cooperative ||
      asked.dynamic_shared_size != geometry.dynamic_shared_size || launch.parameters.size() != mask.size()) {
    return false;
  }
  std::string fixed = launch.parameters;
  for (size_t at = 0; at < mask.size(); ++at) fixed[at] &= mask[at];
  const bool is_known = std::find(choices.begin(), choices.end(), fixed) != choices.end();
  return is_known && lie_as_before(pointers, launch.parameters);
}

const std::vector<Winner>& winners() {
  static const auto* all = new std::vector<Winner>(read_winners());  // kernels may be launched at exit
  return *all;
}

}  // namespace pobi
