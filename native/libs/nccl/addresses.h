// Network addresses, and which of the machine's own a rank uses.
#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>

namespace pobi::libs::nccl {

union Address {
  sockaddr_in6 v6 = {};
  sockaddr_in v4;
  sockaddr any;

  bool is_v4() const { return any.sa_family == AF_INET; }
  socklen_t size() const { return is_v4() ? sizeof v4 : sizeof v6; }
  std::string host() const;
  std::string text() const;  // with the port
};

Address loopback_address();

// That of the interface which NCCL_SOCKET_IFNAME and NCCL_SOCKET_FAMILY choose, with no port.
Address own_address();

// What NCCL_COMM_ID says, if it is set.
std::optional<Address> agreed_address();

}  // namespace pobi::libs::nccl
