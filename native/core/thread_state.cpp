#include "core/thread_state.h"

#include <pthread.h>

#include "core/graphs/capture.h"
#include "core/platform.h"

namespace pobi {
namespace {

// A thread_local object would be destroyed before the main thread's exit handlers, which still call CUDA.
// A key's destructor runs only when a thread ends by itself.
thread_local ThreadState* state = nullptr;

pthread_key_t create_key() {
  pthread_key_t key;
  pthread_key_create(&key, [](void* ended) {
    // Nobody else can name these streams, so nobody could end their captures.
    for (const auto& entry : state->own_streams) {
      if (!in_forked_child()) graphs::abandon_capture(*entry.second);
    }
    state = nullptr;
    delete static_cast<ThreadState*>(ended);
  });
  return key;
}

}  // namespace

ThreadState& this_thread() {
  if (!state) {
    static const pthread_key_t key = create_key();
    state = new ThreadState();
    pthread_setspecific(key, state);
  }
  return *state;
}

}  // namespace pobi
