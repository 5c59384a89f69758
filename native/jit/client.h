// What the core sees of the compiler: a module's index and its kernels' code, read from the cache or made
// by the compile worker. Everything here is thread-safe, prints no errors, and reports failure by
// throwing `jit::Error`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace pobi::jit {

// The numbers are part of the worker's protocol.
enum class ErrorKind : uint32_t {
  kInvalidPtx = 1,
  kUnsupported = 2,          // valid CUDA that pobi cannot run
  kInvalidImage = 3,         // a damaged fatbin or ELF file, or something that is no module at all
  kNoPtx = 4,                // only NVIDIA machine code
  kCompilerUnavailable = 5,  // the worker would not start, died, or met an internal error
};

// `what()` is one paragraph for the user, with no "pobi: " before it and no newline after it.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// Whether POBI_SANITIZE asks for checked kernels. It is read once, since memory is laid out to suit.
bool sanitizing();

// Whether POBI_LIFT_SASS allows machine code to be translated.
bool lifting_sass();

using Shape = std::array<uint32_t, 3>;

// The index mirrors pobi/ir/interface.py, which explains the fields.
struct Parameter {
  uint32_t offset;
  uint32_t size;
  uint32_t align;
};

struct KernelInterface {
  std::string name;
  std::vector<Parameter> parameters;
  uint32_t parameter_size;
  uint32_t max_threads;  // 0 when the kernel sets no limit
  Shape required_block;  // zeros when any shape will do
};

struct Relocation {
  uint64_t offset;
  uint32_t variable;  // a position in ModuleIndex::variables
  int64_t addend;
  uint32_t size;
  uint32_t first_byte;
};

enum class Space : uint32_t { kGlobal, kConstant };

struct Variable {
  std::string name;
  Space space;
  uint64_t size;
  uint32_t align;
  uint32_t place;           // a global's slot in the table of addresses, or a constant's offset in the bank
  std::string initializer;  // bytes past it are zero
  std::vector<Relocation> relocations;
  bool managed;
};

struct ModuleIndex {
  std::vector<KernelInterface> kernels;
  std::vector<Variable> variables;
  uint32_t constant_bank_size;
  uint32_t ptx_version;   // 87 for 8.7
  uint32_t architecture;  // 80 for sm_80
};

// The offsets of two parameters; see pobi/ir/passes/snapshot_reads.py.
struct Hazard {
  uint32_t read;
  uint32_t written;
};

// The name by which to ask for a kernel's image after that pass.
inline std::string name_with_snapshot(const std::string& kernel, uint32_t read) {
  return kernel + " " + std::to_string(read);
}

struct KernelAttributes {
  uint32_t shared_size;  // static shared memory for a block
  uint32_t local_size;   // declared local memory for a thread
  std::vector<Hazard> hazards = {};
};

// The known bytes of one word of a kernel's parameters. The grid's extents count as three more words.
struct Word {
  uint32_t offset;
  uint32_t mask;
  uint32_t bits;

  bool operator<(const Word& other) const {
    return std::tie(offset, mask, bits) < std::tie(other.offset, other.mask, other.bits);
  }
};

constexpr uint32_t kGridOffset = 0x8000;
using Words = std::vector<Word>;

struct Arguments {
  Shape block;
  Words words;

  bool operator<(const Arguments& other) const {
    return std::tie(block, words) < std::tie(other.block, other.words);
  }
};

// A kernel for the CPU that serves only the launches that have these arguments.
struct HotImage {
  Arguments arguments;
  std::string image;
};

// The code of one module. The pieces of a module that was made from several are linked together.
class ModuleCode : public std::enable_shared_from_this<ModuleCode> {
 public:
  // For __cudaRegisterFatBinary: keeps the pointer and reads nothing until the module is first used.
  // `image` must outlive the result. A wrapper from `nvcc -rdc` brings in all the pieces that it lists.
  static std::shared_ptr<ModuleCode> borrow(const void* image);

  // For cuModuleLoadData and its kin, whose callers may free `image` afterwards. It is a fatbin wrapper, a
  // fatbin, a cubin, PTX text that ends in a zero byte, or what a `Link` made. Throws at once if the
  // container is damaged. Call `index` next: that is where plain PTX text reports its errors.
  static std::shared_ptr<ModuleCode> copy(const void* image);

  // The same where the size is known, as for a file. Objects and libraries are accepted too.
  // `name` says in messages where the bytes came from.
  static std::shared_ptr<ModuleCode> from_bytes(std::string bytes, std::string name = "");

  virtual ~ModuleCode() = default;

  // `capability` (80 for 8.0) chooses among a fatbin's PTX versions. The first successful call settles
  // that choice, and its result lives as long as this object. The two functions below need it first.
  virtual const ModuleIndex& index(uint32_t capability) = 0;

  // The module as `from_bytes` takes it. It too needs the index first.
  virtual std::string_view bundle() const = 0;

  // These two remember nothing: each call reads the cache or asks the worker, so keep their results.
  virtual KernelAttributes attributes(std::string_view kernel) = 0;

  // The kernel for the CPU, in the format of core/kernel_abi.h. With no `block` it serves any shape.
  // POBI_CPU, POBI_CPU_MODE and POBI_SANITIZE apply.
  virtual std::string cpu_image(std::string_view kernel, std::optional<Shape> block) = 0;

  // The cache has numbered slots for hot images, beside each result of `cpu_image`. The first function only
  // reads one. The second fills it, with a worker of its own, and keeps only the arguments that matter.
  virtual std::optional<HotImage> cached_hot_image(std::string_view kernel, std::optional<Shape> block,
                                                   uint32_t slot) = 0;
  virtual HotImage hot_image(std::string_view kernel, std::optional<Shape> block, uint32_t slot,
                             const Arguments& arguments) = 0;

  // The kernel for a GPU's `target`, in the format of core/gpu_abi.h. POBI_GPU_MODE applies.
  virtual std::string gpu_image(std::string_view kernel, const std::string& target,
                                std::optional<Shape> block, uint32_t stack_size) = 0;
};

// The cache also keeps what a driver's compiler makes. `inputs` is all that the result depends on.
std::optional<std::string> recall(const std::string& inputs);
void remember(const std::string& inputs, const std::string& result);

}  // namespace pobi::jit
