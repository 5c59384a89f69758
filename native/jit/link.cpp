#include "jit/link.h"

#include "jit/cache.h"
#include "jit/image.h"
#include "jit/wire.h"
#include "jit/worker.h"

namespace pobi::jit {
namespace {

std::string fetch(const Request& request) {
  if (std::optional<std::string> cached = read_cache(request.key)) return std::move(*cached);
  return ask_worker(request);
}

}  // namespace

void Link::add(std::string bytes, std::string name) {
  ++inputs_;
  if (name.empty()) name = "input " + std::to_string(inputs_);
  const std::string bundle = bundle_from_bytes(std::move(bytes), name);
  const std::string found = fetch(request_for(Task::kLinkInput, bundle, name, capability_));
  for (std::string& source : Reader(found).list()) {
    names_.push_back(name);
    sources_.push_back(std::move(source));
  }
}

std::string Link::complete() const {
  const std::string inputs = Writer().list(names_).list(sources_).take();
  return fetch(request_for(Task::kLink, inputs, "the linked code"));
}

}  // namespace pobi::jit
