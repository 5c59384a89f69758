#include "jit/cache.h"

#include <pwd.h>
#include <sys/stat.h>

#include <ctime>
#include <string_view>

#include "jit/digest.h"
#include "jit/system.h"

namespace pobi::jit {
namespace {

constexpr char kFormatFolder[] = "/v1/";
constexpr std::string_view kMagic = "pobicach";
constexpr off_t kHeaderSize = kMagic.size() + kDigestSize;
constexpr off_t kMaxEntrySize = off_t{1} << 31;
constexpr time_t kSecondsBetweenTouches = 3600;

std::string home_folder() {
  if (std::string home = environment("HOME"); !home.empty()) return home;
  char buffer[16384];
  passwd account;
  passwd* found = nullptr;
  getpwuid_r(getuid(), &account, buffer, sizeof buffer, &found);
  return found ? found->pw_dir : "";
}

std::string find_root() {
  if (std::string chosen = environment("POBI_CACHE_DIR"); !chosen.empty()) return absolute_path(chosen);
  if (std::string base = environment("XDG_CACHE_HOME"); base[0] == '/') return base + "/pobi";
  std::string home = absolute_path(home_folder());
  return home.empty() ? "" : home + "/.cache/pobi";
}

std::string hexadecimal(const std::string& bytes) {
  constexpr char kDigits[] = "0123456789abcdef";
  std::string text;
  for (unsigned char byte : bytes) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

// Entries are run as code, and a checksum only finds accidents.
bool is_ours_alone(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

// Trimming goes by the time of modification, because few systems keep the time of access.
void mark_used(const Descriptor& file, const struct stat& status) {
  if (std::time(nullptr) - status.st_mtime > kSecondsBetweenTouches) futimens(file.get(), nullptr);
}

}  // namespace

const std::string& cache_root() {
  static const auto* root = new std::string(find_root());  // never freed: kernels may be launched at exit
  return *root;
}

std::optional<std::string> read_cache(const std::string& key) {
  if (cache_root().empty()) return std::nullopt;
  const std::string path = cache_root() + kFormatFolder + hexadecimal(key);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status;
  if (!file || fstat(file.get(), &status) != 0 || !is_ours_alone(status)) return std::nullopt;
  if (status.st_size < kHeaderSize || status.st_size > kMaxEntrySize) return std::nullopt;

  std::string header(kHeaderSize, '\0');
  std::string checked = key;
  const size_t payload_size = status.st_size - kHeaderSize;
  checked.resize(key.size() + payload_size);
  if (!read_exactly(file.get(), header.data(), header.size()) ||
      !read_exactly(file.get(), checked.data() + key.size(), payload_size) ||
      header != std::string(kMagic) + digest(checked)) {
    return std::nullopt;
  }
  mark_used(file, status);
  checked.erase(0, key.size());
  return checked;
}

}  // namespace pobi::jit
