#include "jit/index.h"

#include "jit/wire.h"

namespace pobi::jit {
namespace {

template <typename Record>
std::vector<Record> read_list(Reader& reader, Record (*read_record)(Reader&)) {
  std::vector<Record> records;
  for (uint32_t count = reader.u32(); count > 0; --count) records.push_back(read_record(reader));
  return records;
}

Parameter read_parameter(Reader& reader) {
  Parameter parameter;
  parameter.offset = reader.u32();
  parameter.size = reader.u32();
  parameter.align = reader.u32();
  return parameter;
}

KernelInterface read_kernel(Reader& reader) {
  KernelInterface kernel;
  kernel.name = reader.blob();
  kernel.parameters = read_list(reader, read_parameter);
  kernel.parameter_size = reader.u32();
  kernel.max_threads = reader.u32();
  for (uint32_t& extent : kernel.required_block) extent = reader.u32();
  return kernel;
}

Relocation read_relocation(Reader& reader) {
  Relocation relocation;
  relocation.offset = reader.u64();
  relocation.variable = reader.u32();
  relocation.addend = static_cast<int64_t>(reader.u64());
  relocation.size = reader.u32();
  relocation.first_byte = reader.u32();
  return relocation;
}

Variable read_variable(Reader& reader) {
  Variable variable;
  variable.name = reader.blob();
  variable.space = static_cast<Space>(reader.u32());
  variable.size = reader.u64();
  variable.align = reader.u32();
  variable.place = reader.u32();
  variable.initializer = reader.blob();
  variable.relocations = read_list(reader, read_relocation);
  variable.managed = reader.u32();
  return variable;
}

}  // namespace

ModuleIndex decode_index(std::string_view payload) {
  Reader reader(payload);
  ModuleIndex index;
  index.constant_bank_size = reader.u32();
  index.ptx_version = reader.u32();
  index.architecture = reader.u32();
  index.kernels = read_list(reader, read_kernel);
  index.variables = read_list(reader, read_variable);
  return index;
}

}  // namespace pobi::jit
