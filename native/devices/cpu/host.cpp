#include "devices/cpu/host.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/status.h"
#include "core/threads.h"

namespace pobi::cpu {
namespace {

constexpr unsigned long kMaxThreads = 1024;
constexpr unsigned long kMaxDevices = 16;

// The rest of the first line that starts with `key`, or nothing.
std::string read_line(const char* path, const std::string& key = "") {
  std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "re"), std::fclose);
  char buffer[512];
  while (file && std::fgets(buffer, sizeof buffer, file.get())) {
    std::string line = buffer;
    if (line.compare(0, key.size(), key) != 0) continue;
    size_t start = line.find_first_not_of(" \t:\n", key.size());
    return start == line.npos ? "" : line.substr(start, line.find_last_not_of(" \n") + 1 - start);
  }
  return "";
}

// More threads than a container's quota only get all of them throttled.
uint32_t quota_cores() {
  unsigned long quota = 0;
  unsigned long period = 0;
  bool limited = std::sscanf(read_line("/sys/fs/cgroup/cpu.max").c_str(), "%lu %lu", &quota, &period) == 2;
  return limited && period ? std::min((quota + period - 1) / period, kMaxThreads) : kMaxThreads;
}

size_t read_number(const char* path, const std::string& key = "") {
  return std::strtoull(read_line(path, key).c_str(), nullptr, 10);
}

// What a container's limit leaves. Cached files give way, so they do not count as used.
size_t room_in_control_group() {
  const size_t limit = read_number("/sys/fs/cgroup/memory.max");
  if (limit == 0) return SIZE_MAX;
  const size_t charged = read_number("/sys/fs/cgroup/memory.current");
  const size_t cached = read_number("/sys/fs/cgroup/memory.stat", "active_file") +
                        read_number("/sys/fs/cgroup/memory.stat", "inactive_file");
  return limit - std::min(charged - std::min(cached, charged), limit);
}

uint32_t chosen_count(const std::string& variable, unsigned long limit, uint32_t fallback) {
  const char* chosen = std::getenv(variable.c_str());
  if (!chosen || !*chosen) return fallback;
  char* end;
  unsigned long count = std::strtoul(chosen, &end, 10);
  if (*end || count < 1 || count > limit) {
    throw Error(Status::kInvalidValue,
                variable + " is \"" + chosen + "\"; set it to a number from 1 to " + std::to_string(limit));
  }
  return count;
}

}  // namespace

std::string processor_name() {
  std::string name = read_line("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

uint32_t thread_count() {
  uint32_t cores = std::max(std::min(available_cores(), quota_cores()), 1u);
  return chosen_count("POBI_THREADS", kMaxThreads, cores);
}

uint32_t device_count() { return chosen_count("POBI_CPU_DEVICES", kMaxDevices, 1); }

size_t total_memory() {
  size_t physical = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  size_t limit = read_number("/sys/fs/cgroup/memory.max");
  return limit ? std::min(physical, limit) : physical;
}

size_t available_memory() {
  size_t kibibytes = read_number("/proc/meminfo", "MemAvailable");
  return std::min(kibibytes ? kibibytes << 10 : total_memory(), room_in_control_group());
}

size_t cache_size() {
  constexpr long kTypical = 1 << 20;
  long size = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return size > 0 ? size : kTypical;
}

}  // namespace pobi::cpu
