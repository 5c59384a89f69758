#include "core/inventory.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/platform.h"
#include "devices/cpu/device.h"

namespace pobi {
namespace {

std::vector<std::string> split_list(const std::string& list) {
  std::vector<std::string> entries;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    std::string entry = list.substr(start, end - start);
    entry.erase(entry.find_last_not_of(" \t\r") + 1);
    entries.push_back(entry.erase(0, entry.find_first_not_of(" \t")));
    start = end + 1;
  }
  return entries;
}

bool is_uuid(const std::string& entry) { return entry.compare(0, 4, "GPU-") == 0; }

// As for CUDA, what follows the digits does not matter.
const DeviceInfo* find_by_index(const std::vector<DeviceInfo>& devices, const std::string& entry) {
  char* end;
  const long index = std::strtol(entry.c_str(), &end, 10);
  const bool is_valid = end != entry.c_str() && index >= 0 && static_cast<size_t>(index) < devices.size();
  return is_valid ? &devices[index] : nullptr;
}

// A UUID may be cut short, as long as it fits only one device.
const DeviceInfo* find_by_uuid(const std::vector<DeviceInfo>& devices, const std::string& entry) {
  auto fits = [&](const DeviceInfo& info) { return uuid_text(info).compare(0, entry.size(), entry) == 0; };
  if (!is_uuid(entry) || std::count_if(devices.begin(), devices.end(), fits) != 1) return nullptr;
  return &*std::find_if(devices.begin(), devices.end(), fits);
}

}  // namespace

// The first entry decides between indices and UUIDs, and the list ends at an entry that names no device.
std::vector<DeviceInfo> visible_devices(const std::vector<DeviceInfo>& present) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!list) return present;
  const std::vector<std::string> entries = split_list(list);
  std::vector<DeviceInfo> visible;
  for (const std::string& entry : entries) {
    const DeviceInfo* found =
        is_uuid(entries[0]) ? find_by_uuid(present, entry) : find_by_index(present, entry);
    if (!found) break;
    auto is_same = [found](const DeviceInfo& info) { return info.number == found->number; };
    if (std::any_of(visible.begin(), visible.end(), is_same)) {
      throw Error(Status::kInvalidDevice,
                  std::string("CUDA_VISIBLE_DEVICES is \"") + list + "\"; name each device only once");
    }
    visible.push_back(*found);
  }
  return visible;
}

// Only a driver knows of a GPU, and finding out must not load one.
std::optional<size_t> available_memory(const DeviceInfo& info) {
  if (info.is_cpu()) return cpu::available_memory_of(info);
  const Platform* own = platform_if_ready();
  const std::optional<int> ordinal = own ? own->ordinal_of(info.number) : std::nullopt;
  if (!ordinal) return std::nullopt;
  return own->slot(*ordinal).device().free_memory();
}

// It differs between devices from its first digits on, because users abbreviate UUIDs.
std::array<uint8_t, 16> uuid_of(const DeviceInfo& info) {
  const std::string identity =
      info.name + ":" + (info.is_cpu() ? std::to_string(info.number) : info.identifier());
  const uint64_t halves[] = {std::hash<std::string>()(identity), std::hash<std::string>()(identity + "+")};
  std::array<uint8_t, 16> uuid;
  std::memcpy(uuid.data(), halves, uuid.size());
  return uuid;
}

std::string uuid_text(const DeviceInfo& info) {
  const std::array<uint8_t, 16> uuid = uuid_of(info);
  std::string text = "GPU";
  for (size_t position = 0; position < uuid.size(); ++position) {
    const bool starts_group = position == 0 || (position >= 4 && position <= 10 && position % 2 == 0);
    char digits[4];
    std::snprintf(digits, sizeof digits, "%s%02x", starts_group ? "-" : "", uuid[position]);
    text += digits;
  }
  return text;
}

int device_number_at(const char* pci_address) {
  constexpr unsigned kDevicesPerBus = 32;
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned number = 0;
  if (std::sscanf(pci_address, "%x:%x:%x", &domain, &bus, &number) != 3) {
    domain = 0;
    require(std::sscanf(pci_address, "%x:%x", &bus, &number) == 2);
  }
  return domain == 0 && bus == 0 && number < kDevicesPerBus ? static_cast<int>(number) : -1;
}

}  // namespace pobi
