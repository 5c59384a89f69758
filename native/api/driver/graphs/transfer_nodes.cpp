// Copy and fill nodes.
#include "api/driver/graphs/nodes.h"

namespace pobi::driver {
namespace {

using graphs::NodeType;
using graphs::Operation;

CUmemorytype memory_type(int ordinal) {
  return ordinal == Operation::kHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

CUcontext context_of(CUgraphNode node, NodeType type) {
  return static_cast<CUcontext>(work_of(node, type)->as<Operation>()->context->handle);
}

CUDA_MEMCPY3D describe_copy(const Operation& operation) {
  const Copy& copy = std::get<Copy>(operation.command);
  Volume from = volume_of(copy.from, copy.extent);
  Volume to = volume_of(copy.to, copy.extent);
  CUDA_MEMCPY3D box{};
  box.srcMemoryType = memory_type(operation.from_ordinal);
  box.srcHost = copy.from.base;
  box.srcDevice = to_address(copy.from.base);
  box.srcPitch = from.pitch;
  box.srcHeight = from.height;
  box.dstMemoryType = memory_type(operation.to_ordinal);
  box.dstHost = copy.to.base;
  box.dstDevice = to_address(copy.to.base);
  box.dstPitch = to.pitch;
  box.dstHeight = to.height;
  box.WidthInBytes = copy.extent.width;
  box.Height = copy.extent.height;
  box.Depth = copy.extent.depth;
  return box;
}

void submit_rows(const CUDA_MEMSET_NODE_PARAMS& fill, CUstream stream) {
  auto [to, pitch, value, element_size, width, height] = fill;
  switch (element_size) {
    case 1: return cuMemsetD2D8Async(to, pitch, value, width, height, stream);
    case 2: return cuMemsetD2D16Async(to, pitch, value, width, height, stream);
    case 4: return cuMemsetD2D32Async(to, pitch, value, width, height, stream);
    default: throw Error(Status::kInvalidValue);
  }
}

}  // namespace

Volume volume_of(const Region& region, const Extent& extent) {
  size_t pitch = std::max(region.pitch, extent.width);
  return {pitch, std::max(region.slice_pitch / pitch, extent.height)};
}

graphs::Work copy_work(const CUDA_MEMCPY3D& box, CUcontext context) {
  graphs::Work work = record_work(context, [&](CUstream stream) { cuMemcpy3DAsync_v2(&box, stream); });
  work.description = box;
  return work;
}

void cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                          const CUDA_MEMCPY3D* box, CUcontext context) {
  add_work(node, graph, dependencies, count, copy_work(*box, context));
}

void cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* box) {
  graphs::SharedWork work = work_of(node, NodeType::kCopy);
  const auto* given = std::any_cast<CUDA_MEMCPY3D>(&work->description);
  *box = given ? *given : describe_copy(*work->as<Operation>());
}

void cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* box) {
  set_work(node, copy_work(*box, context_of(node, NodeType::kCopy)));
}

void cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* box,
                                    CUcontext context) {
  set_work(executable, node, copy_work(*box, context));
}

graphs::Work fill_work(const CUDA_MEMSET_NODE_PARAMS& fill, CUcontext context) {
  return record_work(context, [&](CUstream stream) { submit_rows(fill, stream); });
}

void cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                          const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
  add_work(node, graph, dependencies, count, fill_work(*fill, context));
}

void cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* described) {
  graphs::SharedWork work = work_of(node, NodeType::kFill);
  const Fill& fill = *work->command<Fill>();
  // The structure has no depth, so it describes only slices that follow each other without a gap.
  require(fill.extent.depth == 1 || fill.to.slice_pitch == fill.to.pitch * fill.extent.height,
          Status::kLossyQuery);
  *described = {to_address(fill.to.base),
                fill.to.pitch,
                fill.value,
                fill.element_size,
                fill.extent.width / fill.element_size,
                fill.extent.rows()};
}

void cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* fill) {
  set_work(node, fill_work(*fill, context_of(node, NodeType::kFill)));
}

void cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                    const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
  set_work(executable, node, fill_work(*fill, context));
}

}  // namespace pobi::driver
