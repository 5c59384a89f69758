// The C++ forms of the runtime's calls on graphs.
#pragma once

#include "memory.h"

// The forms that report through an error node and a log. No error belongs to a node, and nothing is logged.
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                        cudaGraphNode_t* error_node, char* log, size_t log_bytes) {
  if (error_node) *error_node = nullptr;
  if (log && log_bytes) *log = '\0';
  return ::cudaGraphInstantiate(executable, graph, 0);
}

inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                       cudaGraphNode_t* error_node, cudaGraphExecUpdateResult* result) {
  cudaGraphExecUpdateResultInfo details = {cudaGraphExecUpdateError, nullptr, nullptr};
  cudaError_t status = ::cudaGraphExecUpdate(executable, graph, &details);
  if (error_node) *error_node = details.errorNode;
  if (result) *result = details.result;
  return status;
}

template <class _Tp>
inline cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                                  const cudaGraphNode_t* dependencies, size_t count,
                                                  const _Tp& symbol, const void* source, size_t bytes,
                                                  size_t offset, cudaMemcpyKind kind) {
  return ::cudaGraphAddMemcpyNodeToSymbol(node, graph, dependencies, count, __pobi::symbol(symbol), source,
                                          bytes, offset, kind);
}

template <class _Tp>
inline cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                                    const cudaGraphNode_t* dependencies, size_t count,
                                                    void* target, const _Tp& symbol, size_t bytes,
                                                    size_t offset, cudaMemcpyKind kind) {
  return ::cudaGraphAddMemcpyNodeFromSymbol(node, graph, dependencies, count, target, __pobi::symbol(symbol),
                                            bytes, offset, kind);
}

template <class _Tp>
inline cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const _Tp& symbol,
                                                        const void* source, size_t bytes, size_t offset,
                                                        cudaMemcpyKind kind) {
  return ::cudaGraphMemcpyNodeSetParamsToSymbol(node, __pobi::symbol(symbol), source, bytes, offset, kind);
}

template <class _Tp>
inline cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* target,
                                                          const _Tp& symbol, size_t bytes, size_t offset,
                                                          cudaMemcpyKind kind) {
  return ::cudaGraphMemcpyNodeSetParamsFromSymbol(node, target, __pobi::symbol(symbol), bytes, offset, kind);
}

template <class _Tp>
inline cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                            const _Tp& symbol, const void* source,
                                                            size_t bytes, size_t offset,
                                                            cudaMemcpyKind kind) {
  return ::cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, node, __pobi::symbol(symbol), source, bytes,
                                                    offset, kind);
}

template <class _Tp>
inline cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable,
                                                              cudaGraphNode_t node, void* target,
                                                              const _Tp& symbol, size_t bytes, size_t offset,
                                                              cudaMemcpyKind kind) {
  return ::cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, node, target, __pobi::symbol(symbol), bytes,
                                                      offset, kind);
}

// The user object owns `object`, and deletes it.
template <class _Tp>
inline cudaError_t cudaUserObjectCreate(cudaUserObject_t* handle, _Tp* object, unsigned references,
                                        unsigned flags) {
  cudaHostFn_t destroy = [](void* owned) { delete static_cast<_Tp*>(owned); };
  return ::cudaUserObjectCreate(handle, object, destroy, references, flags);
}
