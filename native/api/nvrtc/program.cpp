// libnvrtc. The compile worker reads the options and does the work.
#include "api/face.h"
#include "api/outputs.h"
#include "jit/source.h"

namespace pobi::nvrtc {
namespace {

// Either library compiles for all of these. Each lists those of its release, because programs pass them on to
// that release's other tools.
constexpr int kArchitectures12[] = {50, 52, 53, 60, 61,  62,  70,  72,  75, 80,
                                    86, 87, 89, 90, 100, 101, 103, 120, 121};
constexpr int kArchitectures13[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

// pobi makes no precompiled headers. Programs can read back what they set.
std::atomic<size_t> pch_heap_size{256 << 20};

struct Program {
  std::recursive_mutex mutex;  // the flow callback may call back in
  jit::Source source;
  jit::Compilation result;
  bool compiled = false;
  nvrtcFlowCallback flow = nullptr;
  void* flow_payload = nullptr;

  void stop_if_cancelled() const {
    refuse_unless(!flow || flow(flow_payload, nullptr) != 1, NVRTC_ERROR_CANCELLED);
  }
};

template <class Work>
void with_program(nvrtcProgram handle, Work work) {
  auto program = handles<Program>().get(handle);
  std::lock_guard lock(program->mutex);
  work(*program);
}

std::vector<std::string> strings(int count, const char* const* items) {
  require(count == 0 || (count > 0 && items));
  require(std::find(items, items + count, nullptr) == items + count);
  return {items, items + count};
}

void compile(Program& program, const std::vector<std::string>& options) {
  program.result = {};
  program.compiled = false;
  program.stop_if_cancelled();
  jit::Compilation result;
  try {
    result = jit::compile_source(program.source, options);
  } catch (const jit::Error& error) {
    program.result.log = std::string("nvrtc: error: ") + error.what() + "\n";
    throw;
  }
  program.stop_if_cancelled();
  program.result = std::move(result);
  refuse_unless(program.result.status == NVRTC_SUCCESS, program.result.status);
  program.compiled = true;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult result) {
  const ErrorText* error = find_error(nvrtc_errors(), result);
  return error ? error->name : "NVRTC_ERROR unknown";
}

void nvrtcVersion(int* major, int* minor) {
  *major = 13;
  *minor = 0;
}

void cuda12::nvrtcVersion(int* major, int* minor) {
  *major = 12;
  *minor = 9;
}

void nvrtcGetNumSupportedArchs(int* count) { *count = std::size(kArchitectures13); }
void nvrtcGetSupportedArchs(int* architectures) {
  std::memcpy(architectures, kArchitectures13, sizeof kArchitectures13);
}

void cuda12::nvrtcGetNumSupportedArchs(int* count) { *count = std::size(kArchitectures12); }
void cuda12::nvrtcGetSupportedArchs(int* architectures) {
  std::memcpy(architectures, kArchitectures12, sizeof kArchitectures12);
}

void nvrtcCreateProgram(nvrtcProgram* handle, const char* text, const char* name, int header_count,
                        const char* const* headers, const char* const* header_names) {
  refuse_unless(handle != nullptr, NVRTC_ERROR_INVALID_PROGRAM);
  auto program = std::make_shared<Program>();
  program->source.name = name && *name ? name : "default_program";
  program->source.text = text;
  program->source.header_names = strings(header_count, header_names);
  program->source.headers = strings(header_count, headers);
  store_handle(handle, handles<Program>().add(std::move(program)));
}

void nvrtcDestroyProgram(nvrtcProgram* handle) {
  refuse_unless(handle != nullptr, NVRTC_ERROR_INVALID_PROGRAM);
  handles<Program>().remove(*handle);
  *handle = nullptr;
}

void nvrtcCompileProgram(nvrtcProgram handle, int count, const char* const* options) {
  with_program(handle, [&](Program& program) { compile(program, strings(count, options)); });
}

void nvrtcSetFlowCallback(nvrtcProgram handle, nvrtcFlowCallback callback, void* payload) {
  with_program(handle, [&](Program& program) {
    require(callback != nullptr);
    program.flow = callback;
    program.flow_payload = payload;
  });
}

void nvrtcAddNameExpression(nvrtcProgram handle, const char* expression) {
  with_program(handle, [&](Program& program) {
    refuse_unless(!program.compiled, NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
    program.source.name_expressions.push_back(expression);
  });
}

void nvrtcGetLoweredName(nvrtcProgram handle, const char* expression, const char** name) {
  with_program(handle, [&](Program& program) {
    refuse_unless(program.compiled, NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
    const std::vector<std::string>& expressions = program.source.name_expressions;
    const size_t position =
        std::find(expressions.begin(), expressions.end(), expression) - expressions.begin();
    refuse_unless(position < program.result.lowered_names.size(), NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
    *name = program.result.lowered_names[position].c_str();
  });
}

void nvrtcGetProgramLogSize(nvrtcProgram handle, size_t* size) {
  with_program(handle, [&](Program& program) { *size = text_size(program.result.log); });
}

void nvrtcGetProgramLog(nvrtcProgram handle, char* log) {
  with_program(handle, [&](Program& program) { copy_text(log, program.result.log); });
}

void nvrtcGetPTXSize(nvrtcProgram handle, size_t* size) {
  with_program(handle, [&](Program& program) { *size = text_size(program.result.ptx); });
}

void nvrtcGetPTX(nvrtcProgram handle, char* ptx) {
  with_program(handle, [&](Program& program) { copy_text(ptx, program.result.ptx); });
}

void nvrtcGetCUBINSize(nvrtcProgram handle, size_t* size) {
  with_program(handle, [&](Program& program) { *size = program.result.cubin.size(); });
}

void nvrtcGetCUBIN(nvrtcProgram handle, char* cubin) {
  with_program(handle, [&](Program& program) { copy_image(cubin, program.result.cubin); });
}

void nvrtcGetLTOIRSize(nvrtcProgram handle, size_t* size) {
  with_program(handle, [&](Program& program) { *size = program.result.lto_ir.size(); });
}

void nvrtcGetLTOIR(nvrtcProgram handle, char* image) {
  with_program(handle, [&](Program& program) { copy_image(image, program.result.lto_ir); });
}

void cuda12::nvrtcGetNVVMSize(nvrtcProgram handle, size_t* size) { nvrtc::nvrtcGetLTOIRSize(handle, size); }
void cuda12::nvrtcGetNVVM(nvrtcProgram handle, char* image) { nvrtc::nvrtcGetLTOIR(handle, image); }

// --optix-ir is refused, and the IR of a program that was compiled without it is empty.
void nvrtcGetOptiXIRSize(nvrtcProgram handle, size_t* size) {
  with_program(handle, [&](Program&) { *size = 0; });
}

void nvrtcGetOptiXIR(nvrtcProgram handle, char*) { handles<Program>().get(handle); }

void nvrtcGetPCHHeapSize(size_t* size) { *size = pch_heap_size; }
void nvrtcSetPCHHeapSize(size_t size) { pch_heap_size = size; }

void nvrtcGetPCHCreateStatus(nvrtcProgram handle) {
  handles<Program>().get(handle);
  throw Refusal(NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED);
}

void nvrtcGetPCHHeapSizeRequired(nvrtcProgram handle, size_t* size) {
  with_program(handle, [&](Program&) { *size = 0; });
}

}  // namespace pobi::nvrtc
