// Nodes that write words, or wait for them.
#include "api/driver/graphs/nodes.h"

namespace pobi::driver {
namespace {

using Batch = std::vector<CUstreamBatchMemOpParams>;
using Kind = WordOperation::Kind;

unsigned wait_flags(Kind kind) {
  switch (kind) {
    case Kind::kAwaitEqual: return CU_STREAM_WAIT_VALUE_EQ;
    case Kind::kAwaitAnd: return CU_STREAM_WAIT_VALUE_AND;
    case Kind::kAwaitNor: return CU_STREAM_WAIT_VALUE_NOR;
    default: return CU_STREAM_WAIT_VALUE_GEQ;
  }
}

// Writes and waits are laid out alike.
CUstreamBatchMemOpParams describe(const WordOperation& word) {
  CUstreamBatchMemOpParams described{};
  bool wide = word.size == sizeof(uint64_t);
  described.waitValue.address = to_address(word.address);
  described.waitValue.value64 = word.value;
  if (word.kind == Kind::kStore) {
    described.operation = wide ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32;
  } else {
    described.operation = wide ? CU_STREAM_MEM_OP_WAIT_VALUE_64 : CU_STREAM_MEM_OP_WAIT_VALUE_32;
    described.waitValue.flags = wait_flags(word.kind);
  }
  return described;
}

Batch batch_of(const graphs::Work& work) {
  if (const auto* word = work.command<WordOperation>()) return {describe(*word)};
  const auto* given = std::any_cast<Batch>(&work.description);
  require(given != nullptr, Status::kLossyQuery);
  return *given;
}

}  // namespace

graphs::Work memory_operations_work(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch) {
  Context& context = node_context(batch.ctx);
  auto submit = [&](CUstream stream) {
    cuStreamBatchMemOp_v2(stream, batch.count, batch.paramArray, batch.flags);
  };
  auto steps = std::make_shared<std::vector<Step>>();
  for (Command& command : record_commands(context, submit)) {
    steps->push_back({&context, std::make_shared<const Command>(std::move(command))});
  }
  return {graphs::Operation(Sequence{std::move(steps)}, context),
          Batch(batch.paramArray, batch.paramArray + batch.count)};
}

void cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  add_work(node, graph, dependencies, count, memory_operations_work(*batch));
}

void cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* described) {
  graphs::Lock lock = graphs::lock_graphs();
  graphs::SharedWork work = work_of(node, graphs::NodeType::kMemoryOperations);
  Batch batch = batch_of(*work);
  std::vector<char>& lent = graphs::Node::find(node).lent_arguments;
  lent.assign(reinterpret_cast<char*>(batch.data()), reinterpret_cast<char*>(batch.data() + batch.size()));
  *described = {static_cast<CUcontext>(work->as<graphs::Operation>()->context->handle),
                static_cast<unsigned>(batch.size()), reinterpret_cast<CUstreamBatchMemOpParams*>(lent.data()),
                0};
}

void cuGraphBatchMemOpNodeSetParams(CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  set_work(node, memory_operations_work(*batch));
}

void cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  set_work(executable, node, memory_operations_work(*batch));
}

}  // namespace pobi::driver
