#include "jit/client.h"

#include <algorithm>
#include <mutex>

#include "jit/cache.h"
#include "jit/digest.h"
#include "jit/identity.h"
#include "jit/image.h"
#include "jit/index.h"
#include "jit/interpreter.h"
#include "jit/system.h"
#include "jit/wire.h"
#include "jit/worker.h"

namespace pobi::jit {
namespace {

constexpr char kLoadedModule[] = "the loaded module";

std::string origin_of(const void* image) {
  const std::string file = file_holding(image);
  return file.empty() ? kLoadedModule : "the GPU code in " + file;
}

HotImage decode_hot_image(std::string_view payload) {
  Reader reader(payload);
  Arguments arguments{{reader.u32(), reader.u32(), reader.u32()}, {}};
  for (uint32_t count = reader.u32(); count > 0; --count)
    arguments.words.push_back({reader.u32(), reader.u32(), reader.u32()});
  return {std::move(arguments), std::string(reader.blob())};
}

class Code final : public ModuleCode {
 public:
  explicit Code(const void* borrowed) : borrowed_(borrowed) {}
  Code(std::string bundle, std::string origin) : bundle_(std::move(bundle)), origin_(std::move(origin)) {}

  const ModuleIndex& index(uint32_t capability) override {
    const std::lock_guard lock(mutex_);
    if (!index_) {
      copy_borrowed();
      if (module_.module.empty()) module_.module = digest(bundle_);
      // Every capability below the oldest PTX chooses that, so they share their cache entries.
      module_.capability = std::max(capability, oldest_ptx(bundle_));
      module_.lifts_sass = lifting_sass() && may_lack_ptx(bundle_);
      module_.task = Task::kIndex;
      index_ = decode_index(fetch(module_));
    }
    return *index_;
  }

  std::string_view bundle() const override { return bundle_; }

  KernelAttributes attributes(std::string_view kernel) override {
    const std::string payload = fetch(kernel_job(Task::kAttributes, kernel));
    Reader reader(payload);
    KernelAttributes attributes{reader.u32(), reader.u32()};
    for (uint32_t count = reader.u32(); count > 0; --count)
      attributes.hazards.push_back({reader.u32(), reader.u32()});
    return attributes;
  }

  std::string cpu_image(std::string_view kernel, std::optional<Shape> block) override {
    return fetch(cpu_job(Task::kCpuImage, kernel, block));
  }

  std::optional<HotImage> cached_hot_image(std::string_view kernel, std::optional<Shape> block,
                                           uint32_t slot) override {
    const auto payload = read_cache(make_request(cpu_job(Task::kHotImage, kernel, block), slot).key);
    return payload ? std::optional(decode_hot_image(*payload)) : std::nullopt;
  }

  HotImage hot_image(std::string_view kernel, std::optional<Shape> block, uint32_t slot,
                     const Arguments& arguments) override {
    Request request = make_request(cpu_job(Task::kHotImage, kernel, block), slot);
    request.job.block = arguments.block;
    request.job.words = arguments.words;
    return decode_hot_image(ask_worker(request));
  }

  std::string gpu_image(std::string_view kernel, const std::string& target, std::optional<Shape> block,
                        uint32_t stack_size) override {
    Job job = kernel_job(Task::kGpuImage, kernel);
    job.block = block.value_or(Shape{});
    job.instruction_set = target;
    job.mode = environment("POBI_GPU_MODE");
    job.stack_size = stack_size;
    return fetch(job);
  }

 private:
  void copy_borrowed() {
    if (!bundle_.empty()) return;
    origin_ = origin_of(borrowed_);
    bundle_ = bundle_from_memory(borrowed_, origin_);
  }

  Job kernel_job(Task task, std::string_view kernel) {
    const std::lock_guard lock(mutex_);
    if (!index_) throw std::logic_error("a module's kernels are used before its index");
    Job job = module_;
    job.task = task;
    job.kernel = kernel;
    return job;
  }

  Job cpu_job(Task task, std::string_view kernel, std::optional<Shape> block) {
    Job job = kernel_job(task, kernel);
    job.block = block.value_or(Shape{});
    job.instruction_set = environment("POBI_CPU");
    job.mode = environment("POBI_CPU_MODE");
    job.sanitize = sanitizing();
    return job;
  }

  Request make_request(const Job& job, uint32_t slot = 0) const {
    Request request{"", compiler_version(), origin_, job, bundle_};
    Writer key;
    key.u32(kProtocolVersion).blob(request.compiler).blob(job.encode());
    if (job.task == Task::kCpuImage || job.task == Task::kHotImage) key.blob(processor_identity());
    if (job.task == Task::kHotImage) key.u32(slot);
    request.key = digest(key.take());
    return request;
  }

  std::string fetch(const Job& job) const {
    const Request request = make_request(job);
    if (std::optional<std::string> cached = read_cache(request.key)) return std::move(*cached);
    return ask_worker(request);
  }

  const void* const borrowed_ = nullptr;
  std::mutex mutex_;  // guards the rest until there is an index; after that nothing changes
  std::string bundle_;
  std::string origin_;
  Job module_;  // the fields that all of this module's jobs share
  std::optional<ModuleIndex> index_;
};

bool read_switch(const std::string& name) {
  const std::string value = environment(name.c_str());
  if (value.empty() || value == "0" || value == "1") return value == "1";
  throw Error(ErrorKind::kUnsupported, name + " is \"" + value + "\"; set it to 1 or 0");
}

}  // namespace

bool sanitizing() {
  static const bool is_on = read_switch("POBI_SANITIZE");
  return is_on;
}

bool lifting_sass() {
  static const bool is_on = read_switch("POBI_LIFT_SASS");
  return is_on;
}

std::optional<std::string> recall(const std::string& inputs) {
  return read_cache(request_for(Task::kStore, inputs, "").key);
}

void remember(const std::string& inputs, const std::string& result) try {
  if (cache_root().empty()) return;
  Request request = request_for(Task::kStore, inputs, "a driver's compiled code");
  request.code = result;
  ask_worker(request);
} catch (const Error&) {
  // The next run only has to compile again.
}

std::shared_ptr<ModuleCode> ModuleCode::borrow(const void* image) { return std::make_shared<Code>(image); }

std::shared_ptr<ModuleCode> ModuleCode::copy(const void* image) {
  const std::string origin = origin_of(image);
  return std::make_shared<Code>(bundle_from_memory(image, origin), origin);
}

std::shared_ptr<ModuleCode> ModuleCode::from_bytes(std::string bytes, std::string name) {
  const std::string origin = name.empty() ? kLoadedModule : std::move(name);
  return std::make_shared<Code>(bundle_from_bytes(std::move(bytes), origin), origin);
}

}  // namespace pobi::jit
