#include "core/threads.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <cfenv>
#include <memory>
#include <optional>
#include <thread>

namespace pobi {
namespace {

constexpr size_t kStackSize = 16 << 20;  // kernel_abi.h promises kernels half of this
constexpr size_t kSignalStackSize = 128 << 10;

struct Start {
  const char* name;
  std::function<void()> body;
};

// Threads inherit their creator's affinity, and hosts pin their own threads to single cores.
const std::optional<cpu_set_t>& first_affinity() {
  static const std::optional<cpu_set_t> affinity = []() -> std::optional<cpu_set_t> {
    cpu_set_t cores;
    if (sched_getaffinity(getpid(), sizeof cores, &cores) != 0) return std::nullopt;
    return cores;
  }();
  return affinity;
}

void* run_thread(void* argument) {
  std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  if (const auto& cores = first_affinity()) sched_setaffinity(0, sizeof *cores, &*cores);
  std::fesetenv(FE_DFL_ENV);

  std::unique_ptr<char[]> signal_stack(new char[kSignalStackSize]);
  stack_t alternate{};
  alternate.ss_sp = signal_stack.get();
  alternate.ss_size = kSignalStackSize;
  sigaltstack(&alternate, nullptr);
  start->body();
  alternate.ss_flags = SS_DISABLE;
  sigaltstack(&alternate, nullptr);
  return nullptr;
}

sigset_t asynchronous_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) sigdelset(&signals, fault);
  return signals;
}

}  // namespace

bool start_thread(const char* name, std::function<void()> body) {
  auto start = std::make_unique<Start>(Start{name, std::move(body)});
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackSize);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

  // The new thread inherits the mask, so there is no moment at which it could take the host's signals.
  sigset_t blocked = asynchronous_signals();
  sigset_t previous;
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t thread;
  bool started = pthread_create(&thread, &attributes, run_thread, start.get()) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (started) start.release();
  return started;
}

unsigned available_cores() {
  const auto& cores = first_affinity();
  return cores ? CPU_COUNT(&*cores) : std::thread::hardware_concurrency();
}

}  // namespace pobi
