#include "core/users.h"

#include <dirent.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#include "core/descriptor.h"
#include "core/inventory.h"

namespace pobi {
namespace {

std::string sign_name(const DeviceInfo& info) { return "pobi-" + uuid_text(info); }

// Null if the system refuses, which is no reason to refuse a context.
void* put_up_sign(const DeviceInfo& info) {
  const Descriptor file(memfd_create(sign_name(info).c_str(), MFD_CLOEXEC));
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file.get(), 0);
  if (page == MAP_FAILED) return nullptr;
  madvise(page, 1, MADV_DONTFORK);
  return page;
}

bool has_mapping(const std::string& process, const std::string& name) {
  const std::string path = "/proc/" + process + "/maps";
  std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen(path.c_str(), "re"), std::fclose);
  char line[512];
  while (maps && std::fgets(line, sizeof line, maps.get())) {
    if (std::strstr(line, name.c_str())) return true;
  }
  return false;
}

}  // namespace

void UseSign::add_context() {
  std::lock_guard lock(mutex_);
  if (contexts_++ == 0) page_ = put_up_sign(info_);
}

void UseSign::remove_context() {
  std::lock_guard lock(mutex_);
  if (--contexts_ == 0 && page_) munmap(page_, 1);
}

std::vector<pid_t> users_of(const DeviceInfo& info) {
  const std::string name = "/memfd:" + sign_name(info);
  std::unique_ptr<DIR, int (*)(DIR*)> processes(opendir("/proc"), closedir);
  require(processes != nullptr, Status::kNotSupported);
  std::vector<pid_t> users;
  while (const dirent* entry = readdir(processes.get())) {
    const pid_t process = std::atoi(entry->d_name);
    if (process > 0 && has_mapping(entry->d_name, name)) users.push_back(process);
  }
  return users;
}

}  // namespace pobi
