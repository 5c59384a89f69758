// Allocation and free nodes, and how much memory they hold.
#include "api/driver/graphs/nodes.h"
#include "core/graphs/allocation.h"

namespace pobi::driver {
namespace {

using graphs::MemoryFootprint;
using graphs::NodeType;

struct Description {
  CUmemPoolProps properties;
  std::vector<CUmemAccessDesc> accesses;
};

void check_properties(const CUmemPoolProps& properties) {
  require(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
  require(properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  require(properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE, Status::kNotSupported);
}

uint64_t MemoryFootprint::* field_of(CUgraphMem_attribute attribute) {
  switch (attribute) {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT:
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT: return &MemoryFootprint::current;
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH: return &MemoryFootprint::used_high;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH: return &MemoryFootprint::reserved_high;
    default: throw Error(Status::kInvalidValue);
  }
}

}  // namespace

graphs::Node& add_allocation(graphs::Graph& graph, const graphs::Links& dependencies,
                             CUDA_MEM_ALLOC_NODE_PARAMS& given) {
  check_properties(given.poolProps);
  require(given.accessDescs || given.accessDescCount == 0);
  require(given.accessDescCount <= static_cast<size_t>(platform().device_count()));
  Description description{given.poolProps, {given.accessDescs, given.accessDescs + given.accessDescCount}};
  for (const CUmemAccessDesc& access : description.accesses) {
    require(access.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    platform().slot(access.location.id);
  }
  graphs::Node& node =
      graph.add_allocation(given.poolProps.location.id, given.bytesize, std::move(description), dependencies);
  given.dptr = to_address(node.work->as<graphs::Allocate>()->allocation->base());
  return node;
}

void cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* dependencies, size_t count,
                            CUDA_MEM_ALLOC_NODE_PARAMS* given) {
  graphs::Lock lock = graphs::lock_graphs();
  graphs::Graph& graph = graphs::Graph::find(handle);
  store_handle(node, add_allocation(graph, read_links(graph, dependencies, nullptr, count), *given).handle);
}

void cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* described) {
  graphs::SharedWork work = work_of(node, NodeType::kAllocate);
  const graphs::GraphAllocation& allocation = *work->as<graphs::Allocate>()->allocation;
  *described = {{}, nullptr, 0, allocation.size, to_address(allocation.base())};
  described->poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  described->poolProps.location = {CU_MEM_LOCATION_TYPE_DEVICE, allocation.ordinal};
  if (const auto* given = std::any_cast<Description>(&work->description)) {
    described->poolProps = given->properties;
    described->accessDescs = given->accesses.data();
    described->accessDescCount = given->accesses.size();
  }
}

void cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* dependencies, size_t count,
                           CUdeviceptr address) {
  graphs::Lock lock = graphs::lock_graphs();
  graphs::Graph& graph = graphs::Graph::find(handle);
  store_handle(node,
               graph.add_free(to_pointer(address), read_links(graph, dependencies, nullptr, count)).handle);
}

void cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  *address = to_address(work_of(node, NodeType::kFree)->as<graphs::Free>()->allocation->base());
}

void cuDeviceGraphMemTrim(CUdevice device) { graphs::trim_memory(device); }

void cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  *static_cast<uint64_t*>(value) = graphs::memory_footprint(device).*field_of(attribute);
}

void cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  require(field_of(attribute) != &MemoryFootprint::current && *static_cast<const uint64_t*>(value) == 0);
  graphs::reset_high_mark(device, field_of(attribute));
}

}  // namespace pobi::driver
