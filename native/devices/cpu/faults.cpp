// A host's handler often calls the one that it replaced, which may be ours. If that led back to the host's
// handler, the two would never end. So each handler that we displace gets a *link* of its own, with its own
// entry point, and the chain only ever leads to older handlers.
#include "devices/cpu/faults.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <cinttypes>
#include <cstdio>
#include <mutex>
#include <utility>

namespace pobi::cpu {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

// Past this many different handlers, the host's latest keeps the signal.
constexpr size_t kMaxLinks = 32;

struct Link {
  struct sigaction displaced;
  std::atomic<bool> spent;  // it asked to be called once, and has been
};

struct Catcher {
  sigjmp_buf landing;
  volatile bool has_address;
  volatile uintptr_t address;
};

Link links[kMaxLinks];
size_t link_count = 0;
std::mutex links_mutex;

// Not thread_local: in a library, a thread's first use of that may allocate, which a handler must not.
const pthread_key_t catcher_key = [] {
  pthread_key_t key;
  pthread_key_create(&key, nullptr);
  return key;
}();

bool is_from_processor(const siginfo_t& info) { return info.si_code > 0; }

void pass_on(Link& link, int number, siginfo_t* info, void* context) {
  const struct sigaction& action = link.displaced;
  if (action.sa_handler == SIG_IGN && !is_from_processor(*info)) return;
  bool is_spent = (action.sa_flags & SA_RESETHAND) && link.spent.exchange(true);
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || is_spent) {
    // On return the instruction faults again, so a core dump shows the real place.
    signal(number, SIG_DFL);
    if (!is_from_processor(*info)) raise(number);
  } else if (action.sa_flags & SA_SIGINFO) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

template <size_t kLink>
void handle(int number, siginfo_t* info, void* context) {
  auto* catcher = static_cast<Catcher*>(pthread_getspecific(catcher_key));
  if (!catcher || !is_from_processor(*info)) return pass_on(links[kLink], number, info, context);
  catcher->has_address = info->si_code != SI_KERNEL;
  catcher->address = reinterpret_cast<uintptr_t>(info->si_addr);
  pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
  siglongjmp(catcher->landing, 1);
}

template <size_t... kLinks>
constexpr std::array<Handler, kMaxLinks> make_handlers(std::index_sequence<kLinks...>) {
  return {handle<kLinks>...};
}

constexpr std::array<Handler, kMaxLinks> kHandlers = make_handlers(std::make_index_sequence<kMaxLinks>());

bool is_ours(int number, struct sigaction& action) {
  sigaction(number, nullptr, &action);
  return std::find(kHandlers.begin(), kHandlers.end(), action.sa_sigaction) != kHandlers.end();
}

void claim(int number) {
  struct sigaction action;
  if (is_ours(number, action)) return;
  std::lock_guard lock(links_mutex);
  if (is_ours(number, action)) return;

  Link* link = std::find_if(links, links + link_count, [&action](const Link& used) {
    return used.displaced.sa_sigaction == action.sa_sigaction && used.displaced.sa_flags == action.sa_flags;
  });
  if (link == links + kMaxLinks) return;
  if (link == links + link_count) links[link_count++].displaced = action;
  link->spent = false;

  // The rest stays, so that the host's handler runs with the signals blocked that it asked for.
  action.sa_sigaction = kHandlers[link - links];
  action.sa_flags = (action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO | SA_ONSTACK;
  sigaction(number, &action, nullptr);
}

}  // namespace

std::string MemoryFault::describe() const {
  if (!address) return "an illegal memory access through a pointer that is no address";
  char text[64];
  std::snprintf(text, sizeof text, "an illegal memory access at 0x%" PRIxPTR, *address);
  return text;
}

void claim_fault_signals() {
  claim(SIGSEGV);
  claim(SIGBUS);
}

std::optional<MemoryFault> catch_fault(void (*body)(void*), void* argument) {
  Catcher catcher;
  if (sigsetjmp(catcher.landing, 0) == 0) {
    pthread_setspecific(catcher_key, &catcher);
    body(argument);
    pthread_setspecific(catcher_key, nullptr);
    return std::nullopt;
  }
  pthread_setspecific(catcher_key, nullptr);
  std::fesetenv(FE_DFL_ENV);  // the kernel may have been flushing subnormals
  return catcher.has_address ? MemoryFault{uintptr_t{catcher.address}} : MemoryFault{};
}

}  // namespace pobi::cpu
