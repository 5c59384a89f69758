// The graph calls whose runtime form is not simply the driver's.
#include "api/driver/graphs/nodes.h"
#include "api/runtime/registry.h"

namespace pobi::runtime {
namespace {

using driver::add_work;
using driver::common_part;
using driver::record_work;
using driver::set_work;
using graphs::Operation;
using graphs::Work;

static_assert(sizeof(cudaKernelNodeParams) == sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
static_assert(sizeof(cudaGraphNodeParams) == sizeof(CUgraphNodeParams));

template <class Driver, class Runtime>
Driver driver_kernel(const Runtime& given) {
  auto kernel = common_part<Driver>(given);
  kernel.func = kernel_of(given.func);
  return kernel;
}

CUDA_KERNEL_NODE_PARAMS driver_kernel(const cudaKernelNodeParams& given) {
  return driver_kernel<CUDA_KERNEL_NODE_PARAMS>(given);
}

// For all but copies. Where the driver's structure also has a context, null means the current one.
CUgraphNodeParams driver_node(const cudaGraphNodeParams& given) {
  auto node = common_part<CUgraphNodeParams>(given);
  if (given.type == cudaGraphNodeTypeKernel) {
    node.kernel = driver_kernel<CUDA_KERNEL_NODE_PARAMS_v3>(given.kernel);
  }
  if (given.type == cudaGraphNodeTypeMemset) node.memset.ctx = nullptr;
  if (given.type == cudaGraphNodeTypeConditional) node.conditional.ctx = nullptr;
  return node;
}

Work box_copy(const cudaMemcpy3DParms& box) {
  Work work = record_work(nullptr, [&](cudaStream_t stream) { cudaMemcpy3DAsync(&box, stream); });
  work.description = box;
  return work;
}

Work box_copy(const cudaMemcpyNodeParams& copy) {
  require(copy.flags == 0);
  return box_copy(copy.copyParams);
}

Work linear_copy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return record_work(nullptr, [&](cudaStream_t stream) { cudaMemcpyAsync(to, from, size, kind, stream); });
}

Work copy_to_symbol(const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind kind) {
  return record_work(nullptr, [&](cudaStream_t stream) {
    cudaMemcpyToSymbolAsync(symbol, from, size, offset, kind, stream);
  });
}

Work copy_from_symbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
  return record_work(nullptr, [&](cudaStream_t stream) {
    cudaMemcpyFromSymbolAsync(to, symbol, size, offset, kind, stream);
  });
}

cudaPitchedPtr pitched(const Region& region, const Extent& extent) {
  driver::Volume volume = driver::volume_of(region, extent);
  return {region.base, volume.pitch, extent.width, volume.height};
}

cudaMemcpy3DParms describe_copy(const Operation& operation) {
  const Copy& copy = std::get<Copy>(operation.command);
  cudaMemcpy3DParms box{};
  box.srcPtr = pitched(copy.from, copy.extent);
  box.dstPtr = pitched(copy.to, copy.extent);
  box.extent = {copy.extent.width, copy.extent.height, copy.extent.depth};
  bool to_host = operation.to_ordinal == Operation::kHost;
  if (operation.from_ordinal == Operation::kHost) {
    box.kind = to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  } else {
    box.kind = to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
  }
  return box;
}

}  // namespace

void cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                            size_t count, const cudaKernelNodeParams* kernel) {
  add_work(node, graph, dependencies, count, driver::kernel_work(driver_kernel(*kernel)));
}

void cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* kernel) {
  graphs::Lock lock = graphs::lock_graphs();
  driver::cuGraphKernelNodeGetParams(node, recast(kernel));
  graphs::SharedWork work = driver::work_of(node, graphs::NodeType::kKernel);
  lock.unlock();
  kernel->func = const_cast<void*>(host_name_of(*work->command<Launch>()->function));
}

void cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* kernel) {
  driver::set_kernel_work(node, driver::kernel_work(driver_kernel(*kernel), node));
}

void cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaKernelNodeParams* kernel) {
  set_work(executable, node, driver::kernel_work(driver_kernel(*kernel), node));
}

void cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                            size_t count, const cudaMemcpy3DParms* box) {
  add_work(node, graph, dependencies, count, box_copy(*box));
}

void cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* box) {
  graphs::SharedWork work = driver::work_of(node, graphs::NodeType::kCopy);
  const auto* given = std::any_cast<cudaMemcpy3DParms>(&work->description);
  *box = given ? *given : describe_copy(*work->as<Operation>());
}

void cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* box) {
  set_work(node, box_copy(*box));
}

void cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaMemcpy3DParms* box) {
  set_work(executable, node, box_copy(*box));
}

void cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                              size_t count, void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  add_work(node, graph, dependencies, count, linear_copy(to, from, size, kind));
}

void cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t size,
                                    cudaMemcpyKind kind) {
  set_work(node, linear_copy(to, from, size, kind));
}

void cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                        const void* from, size_t size, cudaMemcpyKind kind) {
  set_work(executable, node, linear_copy(to, from, size, kind));
}

void cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* dependencies, size_t count, const void* symbol,
                                    const void* from, size_t size, size_t offset, cudaMemcpyKind kind) {
  add_work(node, graph, dependencies, count, copy_to_symbol(symbol, from, size, offset, kind));
}

void cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol, const void* from,
                                          size_t size, size_t offset, cudaMemcpyKind kind) {
  set_work(node, copy_to_symbol(symbol, from, size, offset, kind));
}

void cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                              const void* symbol, const void* from, size_t size,
                                              size_t offset, cudaMemcpyKind kind) {
  set_work(executable, node, copy_to_symbol(symbol, from, size, offset, kind));
}

void cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* dependencies, size_t count, void* to,
                                      const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
  add_work(node, graph, dependencies, count, copy_from_symbol(to, symbol, size, offset, kind));
}

void cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to, const void* symbol, size_t size,
                                            size_t offset, cudaMemcpyKind kind) {
  set_work(node, copy_from_symbol(to, symbol, size, offset, kind));
}

void cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                                const void* symbol, size_t size, size_t offset,
                                                cudaMemcpyKind kind) {
  set_work(executable, node, copy_from_symbol(to, symbol, size, offset, kind));
}

void cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                            size_t count, const cudaMemsetParams* fill) {
  driver::cuGraphAddMemsetNode(node, graph, dependencies, count, recast(fill), nullptr);
}

void cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaMemsetParams* fill) {
  driver::cuGraphExecMemsetNodeSetParams(executable, node, recast(fill), nullptr);
}

void cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                      const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* given) {
  if (given->type == cudaGraphNodeTypeMemcpy) {
    return add_work(node, graph, dependencies, count, box_copy(given->memcpy), recast(edges));
  }
  CUgraphNodeParams added = driver_node(*given);
  driver::cuGraphAddNode_v2(node, graph, dependencies, recast(edges), count, &added);
  if (given->type == cudaGraphNodeTypeMemAlloc) given->alloc.dptr = to_pointer(added.alloc.dptr);
  if (given->type == cudaGraphNodeTypeConditional) {
    given->conditional.phGraph_out = added.conditional.phGraph_out;
  }
}

void cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* given) {
  if (given->type == cudaGraphNodeTypeMemcpy) return set_work(node, box_copy(given->memcpy));
  CUgraphNodeParams changed = driver_node(*given);
  driver::cuGraphNodeSetParams(node, &changed);
}

void cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                cudaGraphNodeParams* given) {
  if (given->type == cudaGraphNodeTypeMemcpy) return set_work(executable, node, box_copy(given->memcpy));
  CUgraphNodeParams changed = driver_node(*given);
  driver::cuGraphExecNodeSetParams(executable, node, &changed);
}

void cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                      unsigned default_value, unsigned flags) {
  driver::cuGraphConditionalHandleCreate(recast(handle), graph, nullptr, default_value, flags);
}

void cuda12::cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                              size_t count, cudaGraphNodeParams* given) {
  runtime::cudaGraphAddNode(node, graph, dependencies, nullptr, count, given);
}

void cuda12::cudaGraphAddNode_v2(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* dependencies, const cudaGraphEdgeData* edges,
                                 size_t count, cudaGraphNodeParams* given) {
  runtime::cudaGraphAddNode(node, graph, dependencies, edges, count, given);
}

}  // namespace pobi::runtime
