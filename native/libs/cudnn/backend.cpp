// The graph API. A graph that pobi can run has one engine, with no knobs. Any other has none, which tells a
// framework to use kernels of its own.
#include "core/thread_state.h"
#include "libs/cudnn/graph.h"

namespace pobi::libs::cudnn {

const Attribute& Descriptor::attribute(Name name, cudnnBackendAttributeType_t wanted) const {
  require(has(name));
  refuse_unless(attributes.at(name).type == wanted, CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE);
  return attributes.at(name);
}

const Descriptor& Descriptor::child(Name name, cudnnBackendDescriptorType_t wanted) const {
  const Children& children = attribute(name, CUDNN_TYPE_BACKEND_DESCRIPTOR).children;
  require(children.size() == 1 && children[0]->type == wanted);
  return *children[0];
}

double Descriptor::number(Name name, double otherwise) const {
  if (!has(name)) return otherwise;
  if (attributes.at(name).type == CUDNN_TYPE_FLOAT) return one<float>(name, CUDNN_TYPE_FLOAT);
  return one<double>(name, CUDNN_TYPE_DOUBLE);
}

namespace {

constexpr int64_t kMostElements = 1 << 24;  // a serialised plan is the longest attribute
constexpr size_t kMostOperations = 1000;

size_t element_size(cudnnBackendAttributeType_t type) {
  switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR: return 1;
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR: return 8;
    case CUDNN_TYPE_FRACTION: return sizeof(cudnnFraction_t);
    default: return 4;
  }
}

void put(Descriptor& descriptor, Name name, int64_t value) {
  descriptor.attributes[name] = {CUDNN_TYPE_INT64,
                                 std::string(reinterpret_cast<char*>(&value), sizeof value)};
}

void put(Descriptor& descriptor, Name name, const std::vector<Descriptor>& values) {
  Attribute& attribute = descriptor.attributes[name] = {CUDNN_TYPE_BACKEND_DESCRIPTOR, ""};
  for (const Descriptor& value : values) attribute.children.push_back(std::make_shared<Descriptor>(value));
}

void create_descriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t* handle) {
  *handle = handles<Descriptor>().add(std::make_shared<Descriptor>(Descriptor{type}));
}

const Descriptor& finished(cudnnBackendDescriptor_t handle) {
  const Descriptor& descriptor = find<Descriptor>(handle);
  refuse_unless(descriptor.is_final, CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED);
  return descriptor;
}

void set_attribute(cudnnBackendDescriptor_t handle, Name name, cudnnBackendAttributeType_t type,
                   int64_t count, const void* elements) {
  Descriptor& descriptor = find<Descriptor>(handle);
  require(!descriptor.is_final && count >= 0 && count <= kMostElements && (elements || count == 0));
  Attribute attribute{type, ""};
  if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    attribute.bytes.assign(static_cast<const char*>(elements), count * element_size(type));
  }
  for (int64_t place = 0; type == CUDNN_TYPE_BACKEND_DESCRIPTOR && place < count; ++place) {
    const Descriptor& given = finished(static_cast<const cudnnBackendDescriptor_t*>(elements)[place]);
    attribute.children.push_back(std::make_shared<Descriptor>(given));
  }
  descriptor.attributes[name] = attribute;
}

// The count is of all the elements if there is no room, and otherwise of those that were written.
void get_attribute(cudnnBackendDescriptor_t handle, Name name, cudnnBackendAttributeType_t type, int64_t room,
                   int64_t* count, void* elements) {
  const Descriptor& descriptor = finished(handle);
  if (!descriptor.has(name)) refuse_feature("reading attribute " + std::to_string(name));
  const Attribute& attribute = descriptor.attribute(name, type);
  require(room >= 0);
  const int64_t present = attribute.children.size() + attribute.bytes.size() / element_size(type);
  const int64_t written = elements ? std::min(room, present) : 0;
  give(count, elements && room > 0 ? written : present);
  if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    std::copy_n(attribute.bytes.begin(), written * element_size(type), static_cast<char*>(elements));
    return;
  }
  const Children children = attribute.children;
  for (int64_t place = 0; place < written; ++place) {
    Descriptor& target = find<Descriptor>(static_cast<cudnnBackendDescriptor_t*>(elements)[place]);
    require(target.type == children[place]->type);
    target = *children[place];
  }
}

void finish_graph(Descriptor& graph) {
  const Children& operations =
      graph.attribute(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR).children;
  require(!operations.empty());
  try {
    if (operations.size() > kMostOperations) refuse_feature("a graph of over 1,000 operations");
    graph.graph = std::make_shared<Graph>(operations);
  } catch (const Error& error) {
    if (error.status() != Status::kNotSupported) throw;
    this_thread().last_message = error.what();
    report(error.what());
  }
  put(graph, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, graph.graph ? 1 : 0);
}

void finish_engine(Descriptor& engine) {
  engine.graph =
      engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR).graph;
  refuse_unless(engine.graph && engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX) == 0,
                CUDNN_STATUS_NOT_SUPPORTED);
  put(engine, CUDNN_ATTR_ENGINE_KNOB_INFO, std::vector<Descriptor>());
  engine.attributes[CUDNN_ATTR_ENGINE_NUMERICAL_NOTE] = {CUDNN_TYPE_NUMERICAL_NOTE, ""};
  engine.attributes[CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE] = {CUDNN_TYPE_BEHAVIOR_NOTE, ""};
}

void finish_configuration(Descriptor& configuration) {
  configuration.graph =
      configuration.child(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR).graph;
  put(configuration, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, std::vector<Descriptor>());
  put(configuration, CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, 0);
}

Descriptor configuration_for(const Descriptor& graph) {
  Descriptor engine{CUDNN_BACKEND_ENGINE_DESCRIPTOR, true},
      configuration{CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, true};
  put(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph});
  put(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 0);
  finish_engine(engine);
  put(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, {engine});
  finish_configuration(configuration);
  return configuration;
}

void finish_heuristics(Descriptor& heuristics) {
  const Descriptor& graph =
      heuristics.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  std::vector<Descriptor> results;
  if (graph.graph) results.push_back(configuration_for(graph));
  put(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, results);
}

void finish_plan(Descriptor& plan) {
  if (plan.has(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION)) refuse_feature("a serialised plan");
  plan.graph = plan.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).graph;
  put(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 0);
}

std::map<Index, void*> pointers_in(const Descriptor& pack) {
  const Sizes ids = pack.integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto addresses = pack.all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR);
  require(ids.size() == addresses.size());
  std::map<Index, void*> pointers;
  for (size_t place = 0; place < ids.size(); ++place) pointers[ids[place]] = addresses[place];
  return pointers;
}

void finish_pack(const Descriptor& pack) {
  pointers_in(pack);
  if (pack.has(CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS)) refuse_feature("overriding a plan's shapes");
}

// Operations are checked with their graph, which has a way to say that one is not supported.
void finalize(cudnnBackendDescriptor_t handle) {
  Descriptor& descriptor = find<Descriptor>(handle);
  require(!descriptor.is_final);
  switch (descriptor.type) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR: GraphTensor{descriptor}; break;
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR: sliding_of(descriptor); break;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR: finish_graph(descriptor); break;
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR: finish_engine(descriptor); break;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR: finish_configuration(descriptor); break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: finish_heuristics(descriptor); break;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: finish_plan(descriptor); break;
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR: finish_pack(descriptor); break;
    default: break;
  }
  descriptor.is_final = true;
}

void execute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_handle,
             cudnnBackendDescriptor_t pack_handle) {
  const Descriptor &plan = finished(plan_handle), &pack = finished(pack_handle);
  require(plan.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR &&
          pack.type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  Queue queue(binding(handle));
  plan.graph->run(queue, pointers_in(pack));
}

}  // namespace
}  // namespace pobi::libs::cudnn

#include "cudnn/backend.inc"
