#include "jit/gloo.h"

#include "jit/cache.h"
#include "jit/identity.h"
#include "jit/system.h"
#include "jit/wire.h"
#include "jit/worker.h"

namespace pobi::jit {

std::string gloo_bridge() {
  const std::string question = Writer().blob(absolute_path(environment("POBI_GLOO"))).take();
  const Request request = request_for(Task::kGlooBridge, question, "the bridge to Gloo");
  if (const std::optional<std::string> cached = read_cache(request.key)) {
    Reader reader(*cached);
    const std::string_view library = reader.blob();
    if (files_are_unchanged(reader)) return std::string(library);
  }
  const std::string answer = ask_worker(request);
  return std::string(Reader(answer).blob());
}

}  // namespace pobi::jit
