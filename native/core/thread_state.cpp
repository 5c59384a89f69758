#include "core/thread_state.h"

#include <pthread.h>

namespace pobi {
namespace {

// A thread_local object would be destroyed before the main thread's exit handlers, which still call CUDA.
// A key's destructor runs only when a thread ends by itself.
thread_local ThreadState* state = nullptr;

pthread_key_t create_key() {
  pthread_key_t key;
  pthread_key_create(&key, [](void* ended) {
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
