#include "devices/opencl/program.h"

#include <algorithm>

#include "devices/gpu/shutdown.h"
#include "jit/wire.h"

namespace pobi::opencl {
namespace {

constexpr size_t kLongestLog = 2000;

template <class Object>
std::shared_ptr<Object> owned(Object* object, const Entry<cl_int(Object*)>& release) {
  return {object, [&release](Object* unused) {
            if (gpu::drivers_are_alive()) release(unused);
          }};
}

// Some drivers print their warnings on the program's own standard error.
std::string options_for(const std::string& source, int version) {
  const std::string first_line = source.substr(0, source.find('\n'));
  return (version >= 3 ? "-cl-std=CL3.0 -w" : "-cl-std=CL2.0 -w") +
         first_line.substr(first_line.find(':') + 1);
}

}  // namespace

Program::Program(const Session& session, const std::string& source, const std::string& name)
    : session_(session), api_(session.api) {
  const std::string options = options_for(source, session.choice.version);
  const std::string inputs = jit::Writer().blob(session.choice.identity).blob(options).blob(source).take();
  const std::optional<std::string> kept = jit::recall(inputs);
  if (!kept || !load_binary(*kept, options)) {
    compile(source, options, name);
    if (const std::string made = binary(); !made.empty()) jit::remember(inputs, made);
  }
  kernel_ = owned(api_.clCreateKernel.create(program_.get(), "pobi_kernel"), api_.clReleaseKernel);
  max_threads_ = find_max_threads();
}

// Some drivers give the same low limit for every kernel, even one that they built for a larger block.
uint32_t Program::find_max_threads() const {
  const auto& query = api_.clGetKernelWorkGroupInfo;
  const cl_device_id device = session_.choice.device;
  size_t block[3] = {};
  query(kernel_.get(), device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof block, block, nullptr);
  const size_t limit = query_number<size_t>(query, kernel_.get(), device, CL_KERNEL_WORK_GROUP_SIZE);
  return std::max(limit, block[0] * block[1] * block[2]);
}

void Program::adopt(cl_program program) { program_ = owned(program, api_.clReleaseProgram); }

bool Program::build(const std::string& options) {
  return api_.clBuildProgram(program_.get(), 1, &session_.choice.device, options.c_str(), nullptr, nullptr) ==
         CL_SUCCESS;
}

// A driver may refuse its own binary, after an update that left its version as it was.
bool Program::load_binary(const std::string& binary, const std::string& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  cl_program program = api_.clCreateProgramWithBinary(session_.context, 1, &session_.choice.device, &size,
                                                      &bytes, nullptr, nullptr);
  if (!program) return false;
  adopt(program);
  return build(options);
}

void Program::compile(const std::string& source, const std::string& options, const std::string& name) {
  const char* text = source.c_str();
  adopt(api_.clCreateProgramWithSource.create(session_.context, 1, &text, nullptr));
  if (build(options)) return;
  const std::string log =
      query_text(api_.clGetProgramBuildInfo, program_.get(), session_.choice.device, CL_PROGRAM_BUILD_LOG);
  throw jit::Error(jit::ErrorKind::kUnsupported, "kernel " + name + ": the OpenCL driver cannot build it; " +
                                                     "`--device cpu` may run it. The driver says:\n" +
                                                     log.substr(0, kLongestLog));
}

std::string Program::binary() const {
  std::string bytes(query_number<size_t>(api_.clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES),
                    '\0');
  if (bytes.empty()) return "";
  char* place = bytes.data();
  const cl_int status =
      api_.clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, sizeof place, &place, nullptr);
  return status == CL_SUCCESS ? bytes : "";
}

void Program::enqueue(cl_command_queue queue, const Memory& memory, const gpu::Dispatch& dispatch) const {
  size_t local[3];
  size_t global[3];
  for (size_t axis = 0; axis < 3; ++axis) {
    local[axis] = dispatch.block[axis];
    global[axis] = local[axis] * dispatch.grid[axis];
  }
  std::lock_guard lock(mutex_);
  api_.clSetKernelArg.checked(kernel_.get(), 0, dispatch.argument_size, dispatch.argument);
  if (dispatch.has_shared_argument) {
    api_.clSetKernelArg.checked(kernel_.get(), 1, std::max(dispatch.shared_size, 1u),
                                nullptr);  // never empty
  }
  const auto unchanging = memory.expose_to(kernel_.get(), told_);
  api_.clEnqueueNDRangeKernel.checked(queue, kernel_.get(), 3, nullptr, global, local, 0, nullptr, nullptr);
}

}  // namespace pobi::opencl
