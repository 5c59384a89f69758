// Kernel nodes and their attributes.
#include <algorithm>

#include "api/driver/graphs/nodes.h"
#include "core/module.h"

namespace pobi::driver {
namespace {

using graphs::NodeType;
using graphs::Operation;
using Attributes = std::vector<CUlaunchAttribute>;
using Parameters = CUDA_KERNEL_NODE_PARAMS;

// The others belong to streams, or to a launch in a stream.
void check_node_attribute(CUkernelNodeAttrID id) {
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING: return;
    default: throw Error(Status::kInvalidValue);
  }
}

// Where an attribute is listed twice, the later one holds.
Attributes attributes_of(CUgraphNode node) {
  graphs::SharedWork work = work_of(node, NodeType::kKernel);
  Attributes attributes{{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {}, {}}, {CU_LAUNCH_ATTRIBUTE_PRIORITY, {}, {}}};
  attributes[0].value.cooperative = work->command<Launch>()->geometry.cooperative;
  attributes[1].value.priority = work->as<Operation>()->priority;
  for (const auto& entry : work->as<Operation>()->attributes) {
    attributes.push_back(std::any_cast<CUlaunchAttribute>(entry.second));
  }
  return attributes;
}

graphs::Work record_kernel(const Parameters& kernel, Attributes attributes) {
  auto code = kernel.func ? kernel.func : reinterpret_cast<CUfunction>(kernel.kern);
  require(code != nullptr);
  std::shared_ptr<Function> function = handles<Function>().find(code);
  auto context = function ? static_cast<CUcontext>(function->module.context.handle) : kernel.ctx;
  graphs::Work work = record_work(context, [&](CUstream stream) {
    CUlaunchConfig config{kernel.gridDimX,       kernel.gridDimY,
                          kernel.gridDimZ,       kernel.blockDimX,
                          kernel.blockDimY,      kernel.blockDimZ,
                          kernel.sharedMemBytes, stream,
                          attributes.data(),     static_cast<unsigned>(attributes.size())};
    cuLaunchKernelEx(&config, code, kernel.kernelParams, kernel.extra);
  });
  auto& operation = std::get<Operation>(work.action);
  for (const CUlaunchAttribute& attribute : attributes) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
      operation.priority = attribute.value.priority;
    } else if (attribute.id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      operation.attributes[attribute.id] = attribute;
    }
  }
  return work;
}

// The copy stays in place when the node changes. Programs get the parameters once, and then edit and set
// them again and again, although CUDA does not promise that this works.
void lend_arguments(graphs::Node& node) {
  const Launch& launch = *node.work->command<Launch>();
  node.lent_arguments.assign(launch.parameters.begin(), launch.parameters.end());
  node.lent.clear();
  for (const auto& parameter : launch.function->interface.parameters) {
    node.lent.push_back(node.lent_arguments.data() + parameter.offset);
  }
}

void set_attributes(CUgraphNode node, Attributes attributes) {
  graphs::Lock lock = graphs::lock_graphs();
  Parameters kernel;
  cuGraphKernelNodeGetParams_v2(node, &kernel);
  set_kernel_work(node, record_kernel(kernel, std::move(attributes)));
}

}  // namespace

graphs::Work kernel_work(const Parameters& kernel, CUgraphNode replaced) {
  return record_kernel(kernel, replaced ? attributes_of(replaced) : Attributes());
}

void set_kernel_work(CUgraphNode handle, graphs::Work work) {
  graphs::Lock lock = graphs::lock_graphs();
  graphs::Node& node = graphs::Node::find(handle);
  node.set_work(share(std::move(work)));
  if (!node.lent.empty()) lend_arguments(node);
}

void cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                             const Parameters* kernel) {
  add_work(node, graph, dependencies, count, kernel_work(*kernel));
}

void cuGraphKernelNodeGetParams_v2(CUgraphNode node, Parameters* kernel) {
  graphs::Lock lock = graphs::lock_graphs();
  graphs::SharedWork work = work_of(node, NodeType::kKernel);
  const Launch& launch = *work->command<Launch>();
  const Shape& grid = launch.geometry.grid;
  const Shape& block = launch.geometry.block;
  lend_arguments(graphs::Node::find(node));
  *kernel = {static_cast<CUfunction>(launch.function->handle),
             grid[0],
             grid[1],
             grid[2],
             block[0],
             block[1],
             block[2],
             static_cast<unsigned>(launch.geometry.dynamic_shared_size),
             graphs::Node::find(node).lent.data(),
             nullptr,
             nullptr,
             static_cast<CUcontext>(launch.function->module.context.handle)};
}

void cuGraphKernelNodeSetParams_v2(CUgraphNode node, const Parameters* kernel) {
  set_kernel_work(node, kernel_work(*kernel, node));
}

void cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node, const Parameters* kernel) {
  set_work(executable, node, kernel_work(*kernel, node));
}

void cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                          const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  add_work(node, graph, dependencies, count, kernel_work(common_part<Parameters>(*kernel)));
}

void cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  Parameters whole;
  cuGraphKernelNodeGetParams_v2(node, &whole);
  *kernel = common_part<CUDA_KERNEL_NODE_PARAMS_v1>(whole);
}

void cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  set_kernel_work(node, kernel_work(common_part<Parameters>(*kernel), node));
}

void cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                    const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  set_work(executable, node, kernel_work(common_part<Parameters>(*kernel), node));
}

void cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue* value) {
  check_node_attribute(id);
  Attributes attributes = attributes_of(node);
  auto found =
      std::find_if(attributes.begin(), attributes.end(), [id](auto& other) { return other.id == id; });
  *value = found == attributes.end() ? CUkernelNodeAttrValue{} : found->value;
}

void cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                   const CUkernelNodeAttrValue* value) {
  check_node_attribute(id);
  if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
      value->deviceUpdatableKernelNode.deviceUpdatable) {
    throw Error(Status::kNotSupported, "updating a graph from device code is not implemented");
  }
  Attributes attributes = attributes_of(node);
  attributes.push_back({id, {}, *value});
  set_attributes(node, std::move(attributes));
}

void cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  set_attributes(to, attributes_of(from));
}

}  // namespace pobi::driver
