#include "jit/process.h"

#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

// glibc's other name for clone. ThreadSanitizer takes `clone` itself for a fork, and then, since our child
// shares the host's memory, loses track of the host's threads.
extern "C" int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);

namespace pobi::jit {
namespace {

constexpr size_t kGoBetweenStackSize = 256 << 10;

std::vector<char*> clean_environment() {
  std::vector<char*> kept;
  for (char** variable = environ; variable && *variable; ++variable) {
    const std::string_view text = *variable;
    if (text.rfind("LD_", 0) != 0 && text.rfind("PYTHON", 0) != 0) kept.push_back(*variable);
  }
  kept.push_back(nullptr);
  return kept;
}

// All that posix_spawn needs, made beforehand so that the go-between allocates nothing.
class Spawn {
 public:
  Spawn(const std::vector<std::string>& command, int input, int output) : environment_(clean_environment()) {
    for (const std::string& word : command) arguments_.push_back(const_cast<char*>(word.c_str()));
    arguments_.push_back(nullptr);

    posix_spawn_file_actions_init(&actions_);
    posix_spawn_file_actions_adddup2(&actions_, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions_, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions_, output, STDERR_FILENO);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes_);
    posix_spawnattr_setsigmask(&attributes_, &none);
    posix_spawnattr_setsigdefault(&attributes_, &all);
    posix_spawnattr_setflags(&attributes_,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  Spawn(const Spawn&) = delete;
  ~Spawn() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&actions_);
  }

  int run() {
    pid_t child;
    return posix_spawn(&child, arguments_[0], &actions_, &attributes_, arguments_.data(),
                       environment_.data());
  }

 private:
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  posix_spawn_file_actions_t actions_;
  posix_spawnattr_t attributes_;
};

int go_between(void* spawn) { return static_cast<Spawn*>(spawn)->run(); }

}  // namespace

// A go-between starts the process and exits, which orphans it. The go-between is made by clone, not fork:
// it has no exit signal, so the host gets no SIGCHLD and its `wait` cannot see it; it shares our memory,
// so a host of many gigabytes copies nothing; and the host's fork handlers do not run.
int start_detached(const std::vector<std::string>& command, int input, int output) {
  Spawn spawn(command, input, output);
  std::vector<char> stack(kGoBetweenStackSize);

  // The host's signal handlers must not run in the go-between.
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t child = __clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &spawn);
  const int clone_error = errno;
  int status = 0;
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL));
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return child > 0 ? WEXITSTATUS(status) : clone_error;
}

}  // namespace pobi::jit
