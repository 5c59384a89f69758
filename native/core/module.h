// Code, at two levels. A Library and its Kernels belong to no context. A Module is a library loaded into one
// context, with variables of its own, and a Function is a kernel there.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/commands.h"
#include "core/device.h"
#include "core/tuned.h"
#include "jit/client.h"

namespace pobi {

class Context;
class Library;
class Module;

// What the oldest launch calls set on a function beforehand.
struct StagedLaunch {
  std::mutex mutex;
  Shape block{1, 1, 1};
  size_t dynamic_shared_size = 0;
  std::string parameters;
};

class Function {
 public:
  Function(Module& module, const jit::KernelInterface& interface) : module(module), interface(interface) {}

  // Compiles on first use. A kernel that failed to compile fails again at once.
  std::shared_ptr<const Executable> executable(const Shape& block);
  const jit::KernelAttributes& attributes();

  // The version that reads through the parameter at `offset` from a snapshot.
  std::shared_ptr<const Executable> executable_with_snapshot(const Shape& block, uint32_t offset);

  // See Executable. On a GPU, the first call may compile the kernel for blocks of that many threads.
  bool needs_resident_blocks(uint32_t threads);

  Module& module;
  const jit::KernelInterface& interface;
  void* handle = nullptr;

  static constexpr int kUnset = -1;
  std::atomic<int> max_dynamic_shared_size{kUnset};
  std::atomic<int> preferred_carveout{kUnset};
  StagedLaunch staged;
  TunedVersions tuned;

 private:
  std::shared_ptr<const Executable> load(std::optional<Shape> block);

  std::mutex mutex_;
  std::vector<std::pair<Shape, std::shared_ptr<const Executable>>> specialised_;
  std::shared_ptr<const Executable> unspecialised_;
  std::map<std::pair<Shape, uint32_t>, std::shared_ptr<const Executable>> with_snapshots_;
  std::shared_ptr<const Executable> latest_;
  std::optional<jit::KernelAttributes> attributes_;
  std::optional<Error> failure_;
};

struct Symbol {
  char* address;
  size_t size;
};

class Module : public std::enable_shared_from_this<Module> {
 public:
  // The module lasts until `unload`, or until its context is reset.
  static std::shared_ptr<Module> load(std::shared_ptr<Library> library, Context& context);
  Module(std::shared_ptr<Library> library, Context& context);

  void unload();
  void drop_function_handles();
  bool loaded() const { return loaded_; }

  // The result keeps the module alive.
  std::shared_ptr<Function> function(const std::string& name, Status otherwise = Status::kNotFound);
  Symbol symbol(const std::string& name, Status otherwise = Status::kNotFound) const;

  const std::shared_ptr<Library> library;
  Context& context;
  const Abilities& abilities;  // of its device
  const jit::ModuleIndex& index;
  const std::shared_ptr<const ModuleMemory> memory;
  void* handle = nullptr;

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Function> functions_;
  std::atomic<bool> loaded_{true};
};

class Kernel {
 public:
  Kernel(std::shared_ptr<Library> library, std::string name)
      : library(std::move(library)), name(std::move(name)) {}

  std::shared_ptr<Function> function(Context& context, Status otherwise = Status::kNotFound);

  const std::shared_ptr<Library> library;
  const std::string name;

 private:
  std::mutex mutex_;
  std::weak_ptr<Function> last_used_;
};

class Library : public std::enable_shared_from_this<Library> {
 public:
  explicit Library(std::shared_ptr<jit::ModuleCode> code) : code(std::move(code)) {}

  // Nothing is read before the first call. A library that failed to load fails again at once.
  const jit::ModuleIndex& index();
  const jit::KernelInterface* find_kernel(const std::string& name);
  const jit::Variable* find_variable(const std::string& name);

  // The handle of a Kernel, the same each time. The name is not checked.
  void* kernel_handle(const std::string& name);

  std::shared_ptr<Module> module(Context& context);

  // Withdraws the kernels' handles and the modules. Work already queued still runs.
  void unload();

  const std::shared_ptr<jit::ModuleCode> code;
  void* handle = nullptr;  // null for one that the runtime registered

  // All of a library's modules share its managed variables, and the host keeps pointers to them.
  // `place_variables` fills this in.
  std::mutex managed_mutex;
  std::map<const jit::Variable*, std::shared_ptr<void>> managed_variables;

 private:
  std::recursive_mutex mutex_;
  const jit::ModuleIndex* index_ = nullptr;
  std::optional<Error> failure_;
  std::unordered_map<std::string_view, const jit::KernelInterface*> kernels_;
  std::unordered_map<std::string_view, const jit::Variable*> variables_;
  std::unordered_map<std::string, void*> kernel_handles_;
  std::map<const Context*, std::weak_ptr<Module>> modules_;
};

// Calls that take a function's handle take a kernel's too, which means its function in `context`.
std::shared_ptr<Function> find_function(const void* handle, Context& context);

}  // namespace pobi
