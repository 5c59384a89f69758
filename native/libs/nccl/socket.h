// A rank's death shows as the end of its connections. So no child process may keep them open, and those to
// a host that has fallen silent must end too.
#pragma once

#include <cstddef>
#include <map>

#include "jit/system.h"
#include "libs/nccl/addresses.h"

namespace pobi::libs::nccl {

class Socket {
 public:
  // `twin` is somebody else's descriptor for the same socket, which children do not get either.
  explicit Socket(int number, int twin = -1);
  Socket(const Socket&) = delete;
  ~Socket();

  // Not blocking.
  static int open(const Address& address);

  int get() const { return descriptor_.get(); }

  // Waits for room, and returns false if the connection has ended.
  bool send(const void* data, size_t size) const;

  // Adds what has come to `bytes`, up to `size` in all. Returns false if the connection has ended.
  bool receive(std::string& bytes, size_t size) const;

  bool await(short events, int milliseconds) const;

 private:
  const jit::Descriptor descriptor_;
};

// A connection's name is made of its two ends. Any other file has none.
std::string name_connection(const Address& own_end, const Address& far_end);
std::string name_connection(int descriptor);

// The process's descriptors, by the names of their connections.
std::map<std::string, int> list_connections();

}  // namespace pobi::libs::nccl
