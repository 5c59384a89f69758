"""Reading and editing ONNX graphs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto

from ._dims import Shape
from ._enums import NUMPY_TYPES, DataType
from ._unsupported import refuse

_Message = TypeVar("_Message", GraphProto, onnx.ModelProto)

# TensorRT has no double. Its parser takes such inputs and outputs as float.
_NARROWED: dict[int, int] = {TensorProto.DOUBLE: TensorProto.FLOAT}


def onnx_type(dtype: DataType) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(NUMPY_TYPES[dtype]))


def port_type(name: str, element: int) -> DataType:
    """The type that a tensor of this ONNX type has as an engine's input or output."""
    for dtype in NUMPY_TYPES:
        if onnx_type(dtype) == _NARROWED.get(element, element):
            return dtype
    type_name = TensorProto.DataType.Name(element).lower()
    refuse(f"the {type_name} input or output {name!r}", "Set its dtype to float32, float16 or int32.")


def declared_shape(value: ValueInfoProto) -> Shape | None:
    """None where even the rank is not declared."""
    if not value.type.tensor_type.HasField("shape"):
        return None
    dims = value.type.tensor_type.shape.dim
    return tuple(max(dim.dim_value, -1) if dim.HasField("dim_value") else -1 for dim in dims)


def declare(name: str, element: int, shape: Sequence[int]) -> ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, element, [None if size < 0 else size for size in shape])


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_graphs(inner)


def stored_tensors(model: onnx.ModelProto) -> Iterator[TensorProto]:
    graphs = list(all_graphs(model.graph))
    nodes = [node for owner in (*graphs, *model.functions) for node in owner.node]
    for graph in graphs:
        yield from graph.initializer
    for node in nodes:
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))


def copy_without(message: _Message, *fields: str) -> _Message:
    """It never copies the fields that it leaves out, which may hold the weights."""
    kept = {field.name: value for field, value in message.ListFields() if field.name not in fields}
    return type(message)(**kept)


def forget_shapes(graph: GraphProto) -> None:
    """Exporters record the shapes of one trace, and a name for a size promises what may not hold."""
    for inner in all_graphs(graph):
        del inner.value_info[:]
        for output in inner.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")


def tensor_names(graph: GraphProto) -> set[str]:
    names: set[str] = set()
    for inner in all_graphs(graph):
        names.update(value.name for value in inner.input)
        names.update(tensor.name for tensor in inner.initializer)
        names.update(name for node in inner.node for name in node.output if name)
    return names


def rename(graph: GraphProto, names: Mapping[str, str]) -> None:
    for inner in all_graphs(graph):
        for value in [*inner.input, *inner.output, *inner.initializer]:
            value.name = names.get(value.name, value.name)
        for node in inner.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
