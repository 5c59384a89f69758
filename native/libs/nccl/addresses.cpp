#include "libs/nccl/addresses.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/if.h>
#include <netdb.h>

#include <cstring>
#include <sstream>
#include <vector>

#include "jit/system.h"
#include "libs/nccl/failure.h"

namespace pobi::libs::nccl {
namespace {

// What NCCL tries when it is not told.
constexpr const char* kDefaultPatterns[] = {"ib", "^docker,lo,virbr", "docker", "lo", "virbr"};

struct Interface {
  std::string name;
  Address address;
};

Address copy_of(const sockaddr& given) {
  Address address;
  std::memcpy(&address.any, &given, given.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6);
  return address;
}

// A link that has just come up has its carrier a second before Linux calls it running.
bool is_usable(const ifaddrs& entry, const std::string& family) {
  if (!entry.ifa_addr || !(entry.ifa_flags & (IFF_RUNNING | IFF_LOWER_UP))) return false;
  if (entry.ifa_addr->sa_family == AF_INET) return family != "AF_INET6";
  if (entry.ifa_addr->sa_family != AF_INET6 || family == "AF_INET") return false;
  const Address address = copy_of(*entry.ifa_addr);
  return !IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr);  // its scope means nothing on another host
}

// Linux lists the IPv4 addresses first.
std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    throw Failure(ncclSystemError, "cannot list the network interfaces: " + jit::describe_errno(errno));
  }
  const std::string family = jit::environment("NCCL_SOCKET_FAMILY");
  std::vector<Interface> found;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    if (is_usable(*entry, family)) found.push_back({entry->ifa_name, copy_of(*entry->ifa_addr)});
  }
  freeifaddrs(first);
  return found;
}

// A pattern lists prefixes. After "=" they are whole names, and "^" before that turns it round.
bool matches(const std::string& name, const std::string& pattern) {
  std::istringstream words(pattern);
  const bool excludes = words.peek() == '^' && words.ignore();
  const bool is_exact = words.peek() == '=' && words.ignore();
  for (std::string word; std::getline(words, word, ',');) {
    if (!word.empty() && (is_exact ? name == word : name.rfind(word, 0) == 0)) return !excludes;
  }
  return excludes;
}

}  // namespace

std::string Address::host() const {
  char text[INET6_ADDRSTRLEN] = "";
  inet_ntop(any.sa_family, is_v4() ? static_cast<const void*>(&v4.sin_addr) : &v6.sin6_addr, text,
            sizeof text);
  return text;
}

std::string Address::text() const {
  return (is_v4() ? host() : "[" + host() + "]") + ":" + std::to_string(ntohs(v4.sin_port));
}

Address loopback_address() {
  Address address;
  address.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  return address;
}

Address own_address() {
  const std::string chosen = jit::environment("NCCL_SOCKET_IFNAME");
  std::vector<std::string> patterns(std::begin(kDefaultPatterns), std::end(kDefaultPatterns));
  if (!chosen.empty()) patterns = {chosen};
  const std::vector<Interface> interfaces = list_interfaces();
  for (const std::string& pattern : patterns) {
    for (const Interface& interface : interfaces) {
      if (matches(interface.name, pattern)) return interface.address;
    }
  }
  if (interfaces.empty()) throw Failure(ncclSystemError, "no network interface is up and has an address");
  std::string listing;
  for (const Interface& each : interfaces) listing += ", " + each.name + " (" + each.address.host() + ")";
  throw Failure(ncclSystemError,
                "NCCL_SOCKET_IFNAME is '" + chosen + "', which matches none of" + listing.substr(1));
}

std::optional<Address> agreed_address() {
  const std::string setting = jit::environment("NCCL_COMM_ID");
  if (setting.empty()) return std::nullopt;
  const size_t colon = setting.rfind(':');
  std::string host = setting.substr(0, colon);
  if (host.size() > 2 && host.front() == '[') host = host.substr(1, host.size() - 2);
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  Address address;
  if (colon != setting.npos && getaddrinfo(host.c_str(), setting.c_str() + colon + 1, &hints, &found) == 0) {
    address = copy_of(*found->ai_addr);
    freeaddrinfo(found);
  }
  if (address.v4.sin_port != 0) return address;
  throw Failure(ncclInvalidUsage,
                "NCCL_COMM_ID is '" + setting + "'; write it as HOST:PORT, with a known host");
}

}  // namespace pobi::libs::nccl
