#include "libs/nccl/socket.h"

#include <dirent.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

#include <map>
#include <mutex>

#include "core/immortal.h"
#include "libs/nccl/failure.h"

namespace pobi::libs::nccl {
namespace {

constexpr int kSilentSeconds = 60;
constexpr int kProbeSeconds = 10;

ino_t inode_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

struct OpenSockets {
  OpenSockets() {
    pthread_atfork([] { immortal<OpenSockets>().mutex.lock(); },
                   [] { immortal<OpenSockets>().mutex.unlock(); },
                   [] { immortal<OpenSockets>().close_in_child(); });
  }

  // A twin may have been closed, and its number given to another file.
  void close_in_child() {
    for (const auto& [number, twin] : twins) {
      if (inode_of(twin) == inode_of(number)) close(twin);
      close(number);
    }
    twins.clear();
    mutex.unlock();
  }

  std::mutex mutex;
  std::map<int, int> twins;
};

void set_option(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

}  // namespace

Socket::Socket(int number, int twin) : descriptor_(number) {
  if (!descriptor_) {
    const char* remedy = errno == EMFILE ? "; raise `ulimit -n`" : "";
    throw Failure(ncclSystemError, "cannot open a socket: " + jit::describe_errno(errno) + remedy);
  }
  if (twin >= 0) fcntl(twin, F_SETFD, FD_CLOEXEC);
  set_option(get(), SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(get(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(get(), IPPROTO_TCP, TCP_KEEPIDLE, kProbeSeconds);
  set_option(get(), IPPROTO_TCP, TCP_KEEPINTVL, kProbeSeconds);
  set_option(get(), IPPROTO_TCP, TCP_USER_TIMEOUT, kSilentSeconds * 1000);
  OpenSockets& sockets = immortal<OpenSockets>();
  std::lock_guard lock(sockets.mutex);
  sockets.twins[get()] = twin;
}

Socket::~Socket() {
  OpenSockets& sockets = immortal<OpenSockets>();
  std::lock_guard lock(sockets.mutex);
  sockets.twins.erase(get());
}

int Socket::open(const Address& address) {
  return socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

bool Socket::send(const void* data, size_t size) const {
  for (size_t sent = 0; sent < size;) {
    const ssize_t count = ::send(get(), static_cast<const char*>(data) + sent, size - sent, MSG_NOSIGNAL);
    if (count >= 0) {
      sent += count;
    } else if (errno != EAGAIN || !await(POLLOUT, kSilentSeconds * 1000)) {
      return false;
    }
  }
  return true;
}

bool Socket::receive(std::string& bytes, size_t size) const {
  char piece[16384];
  while (bytes.size() < size) {
    const ssize_t count = recv(get(), piece, std::min(sizeof piece, size - bytes.size()), 0);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    bytes.append(piece, count);
  }
  return true;
}

bool Socket::await(short events, int milliseconds) const {
  pollfd watched{get(), events, 0};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds)) > 0;
}

std::string name_connection(const Address& own_end, const Address& far_end) {
  return own_end.text() + " " + far_end.text();
}

std::string name_connection(int descriptor) {
  Address own_end, far_end;
  socklen_t own_size = sizeof own_end, far_size = sizeof far_end;
  if (getsockname(descriptor, &own_end.any, &own_size) != 0) return "";
  return getpeername(descriptor, &far_end.any, &far_size) == 0 ? name_connection(own_end, far_end) : "";
}

std::map<std::string, int> list_connections() {
  DIR* const folder = opendir("/proc/self/fd");
  if (!folder) throw Failure(ncclSystemError, "cannot read /proc/self/fd: " + jit::describe_errno(errno));
  std::map<std::string, int> found;
  while (const dirent* entry = readdir(folder)) {
    const int descriptor = std::atoi(entry->d_name);
    found[name_connection(descriptor)] = descriptor;
  }
  closedir(folder);
  return found;
}

}  // namespace pobi::libs::nccl
