#include "devices/hip/driver.h"

#include <mutex>

#include "devices/gpu/shutdown.h"
#include "devices/hip/api.h"
#include "devices/hip/miopen.h"
#include "devices/hip/rocblas.h"

namespace pobi::hip {
namespace {

// The runtime keeps a current device for each thread, so every use starts here.
const Api& api_on(int ordinal) {
  gpu::require_drivers();
  api().call(api().hipSetDevice, ordinal);
  return api();
}

// For destructors, where a failure has nobody to go to.
template <class Handle>
void give_back(int ordinal, const Entry<hipError_t(Handle)>& release, Handle handle) {
  if (gpu::drivers_are_alive() && api().hipSetDevice(ordinal) == hipSuccess) release(handle);
}

class Program : public gpu::Program {
 public:
  Program(int ordinal, std::string code) : code_(std::move(code)) {
    const Api& hip = api_on(ordinal);
    hipModule_t module;
    hip.call(hip.hipModuleLoadData, &module, code_.data());
    module_.reset(module,
                  [ordinal](hipModule_t loaded) { give_back(ordinal, api().hipModuleUnload, loaded); });
    hip.call(hip.hipModuleGetFunction, &function, module, "pobi_kernel");
    hip.call(hip.hipFuncGetAttribute, &max_threads_, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
  }

  uint32_t max_threads() const override { return max_threads_; }

  hipFunction_t function = nullptr;

 private:
  const std::string code_;  // the runtime may keep pointing into it
  std::shared_ptr<ModuleObject> module_;
  int max_threads_ = 0;
};

class Queue : public gpu::Queue {
 public:
  explicit Queue(int ordinal) : ordinal_(ordinal) {
    call(api().hipStreamCreateWithFlags, &stream_, hipStreamNonBlocking);
  }

  void launch(const gpu::Dispatch& dispatch) override {
    auto marker = [](size_t number) { return reinterpret_cast<void*>(number); };
    size_t size = dispatch.argument_size;
    void* extra[] = {marker(HIP_LAUNCH_PARAM_BUFFER_POINTER), const_cast<void*>(dispatch.argument),
                     marker(HIP_LAUNCH_PARAM_BUFFER_SIZE), &size, marker(HIP_LAUNCH_PARAM_END)};
    const Shape& grid = dispatch.grid;
    const Shape& block = dispatch.block;
    call(api().hipModuleLaunchKernel, static_cast<const Program&>(dispatch.program).function, grid[0],
         grid[1], grid[2], block[0], block[1], block[2], dispatch.shared_size, stream_, nullptr, &extra[0]);
  }

  void copy(void* to, const void* from, size_t size) override {
    call(api().hipMemcpyAsync, to, from, size, hipMemcpyDefault, stream_);
  }

  void copy_rows(Region to, Region from, size_t width, size_t height) override {
    call(api().hipMemcpy2DAsync, to.base, to.pitch, from.base, from.pitch, width, height, hipMemcpyDefault,
         stream_);
  }

  void fill(void* to, size_t size, uint32_t value, uint32_t element_size) override {
    if (element_size == 1) return call(api().hipMemsetD8Async, to, value, size, stream_);
    if (element_size == 2) return call(api().hipMemsetD16Async, to, value, size / 2, stream_);
    call(api().hipMemsetD32Async, to, value, size / 4, stream_);
  }

  void multiply(const Gemm& gemm) override {
    api_on(ordinal_);
    if (!rocblas_) rocblas_.emplace(stream_);
    rocblas_->multiply(gemm);
  }

  void convolve(const VendorConvolution& convolution) override { miopen().convolve(convolution); }

  void finish() override { call(api().hipStreamSynchronize, stream_); }

  Miopen& miopen() {
    api_on(ordinal_);
    return miopen_ ? *miopen_ : miopen_.emplace(stream_);
  }

 private:
  template <class Signature, class... Arguments>
  void call(const Entry<Signature>& entry, Arguments... arguments) {
    api_on(ordinal_).call(entry, arguments...);
  }

  const int ordinal_;
  hipStream_t stream_ = nullptr;
  std::optional<Rocblas> rocblas_;
  std::optional<Miopen> miopen_;
};

class Driver : public gpu::Driver {
 public:
  Driver(int ordinal, std::string target) : ordinal_(ordinal), target_(std::move(target)) {}

  // The runtime hands out whole pages.
  std::shared_ptr<void> allocate(gpu::Memory memory, size_t size) override {
    void* base = nullptr;
    const hipError_t result = request(memory, &base, size);
    if (result == hipErrorOutOfMemory) return nullptr;
    api().check(result, "an allocation");
    const auto& release = memory == gpu::Memory::kHost ? api().hipHostFree : api().hipFree;
    return {base, [&release, ordinal = ordinal_](void* freed) { give_back(ordinal, release, freed); }};
  }

  std::shared_ptr<void> register_host(void* base, size_t size) override {
    const Api& hip = api_on(ordinal_);
    hip.call(hip.hipHostRegister, base, size, hipHostRegisterPortable | hipHostRegisterMapped);
    std::shared_ptr<void> registration(base, [ordinal = ordinal_](void* registered) {
      give_back(ordinal, api().hipHostUnregister, registered);
    });
    void* mapped = nullptr;
    hip.call(hip.hipHostGetDevicePointer, &mapped, base, 0);
    return {registration, mapped};
  }

  std::optional<size_t> free_memory() override {
    size_t free = 0;
    size_t total = 0;
    api_on(ordinal_).call(api().hipMemGetInfo, &free, &total);
    return free;
  }

  std::unique_ptr<gpu::Program> load(const std::string& code, const std::string& kernel) override try {
    return std::make_unique<Program>(ordinal_, code);
  } catch (const Error& error) {
    throw Error(error.status(), "kernel " + kernel + ": " + error.what());
  }

  std::unique_ptr<gpu::Queue> create_queue() override { return std::make_unique<Queue>(ordinal_); }

  bool takes(const Gemm&) override {
    std::call_once(looked_for_rocblas_, [this] { has_rocblas_ = has_rocblas_for(target_); });
    return has_rocblas_;
  }

  std::optional<VendorConvolution::Plan> plan(const VendorConvolution& convolution) override {
    if (!has_miopen()) return {};
    const std::lock_guard lock(planning_);
    if (!planner_) planner_.emplace(ordinal_);
    return planner_->miopen().plan(convolution);
  }

 private:
  hipError_t request(gpu::Memory memory, void** base, size_t size) const {
    const Api& hip = api_on(ordinal_);
    if (memory == gpu::Memory::kDevice) return hip.hipMalloc(base, size);
    if (memory == gpu::Memory::kManaged) return hip.hipMallocManaged(base, size, hipMemAttachGlobal);
    return hip.hipHostMalloc(base, size, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
  }

  const int ordinal_;
  const std::string target_;
  std::once_flag looked_for_rocblas_;
  bool has_rocblas_ = false;
  std::mutex planning_;
  std::optional<Queue> planner_;
};

}  // namespace

std::unique_ptr<gpu::Driver> open_driver(int ordinal, const std::string& target) {
  return std::make_unique<Driver>(ordinal, target);
}

}  // namespace pobi::hip
