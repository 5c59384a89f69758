"""The shapes of a model's tensors, from those of its inputs, without running it.

ONNX's own inference gives up on most computed shapes. ONNX Runtime resolves them as it folds constants, so it
is asked to load a copy of the model that has the inputs' sizes and no weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import onnx
from onnx import GraphProto, ModelProto, TensorProto

from ._dims import Shape, volume
from ._graphs import all_graphs, copy_without, declare, declared_shape
from ._objects import Refusal
from ._sessions import folding_session

# Constants with more elements are taken for weights, on whose values no shape depends.
_LARGEST_KEPT_CONSTANT = 1024
# TensorRT's limit.
_LARGEST_SHAPE_TENSOR = 64

# For each operator, the inputs whose values decide the shape of its output.
_SHAPE_OPERANDS = {
    "ConstantOfShape": (0,),
    "Expand": (1,),
    "OneHot": (1,),
    "Pad": (1,),
    "Range": (0, 1, 2),
    "Reshape": (1,),
    "Resize": (2, 3),
    "Slice": (1, 2, 3, 4),
    "Split": (1,),
    "Tile": (1,),
    "TopK": (1,),
}
# A shape that is computed from their results does not make their inputs shape tensors.
_OPAQUE_OPERATORS = {"Shape", "Size", "NonZero", "NonMaxSuppression"}


@dataclass(frozen=True)
class Inferred:
    element: int  # ONNX's type, or UNDEFINED for what is not a tensor
    shape: Shape | None  # None where even the rank is not known

    def completed(self, declared: Shape | None) -> "Inferred":
        return Inferred(self.element, fill_in(self.shape, declared))


def fill_in(shape: Shape | None, fallback: Shape | None) -> Shape | None:
    """`shape`, with what it leaves open taken from `fallback`."""
    if shape is None:
        return fallback
    if fallback is None or len(fallback) != len(shape):
        return shape
    return tuple(other if size < 0 else size for size, other in zip(shape, fallback, strict=True))


class Skeleton:
    def __init__(self, model: ModelProto) -> None:
        """Keeps no reference to `model`."""
        self._model = copy_without(model, "graph")
        graph = self._model.graph
        graph.CopyFrom(copy_without(model.graph, "initializer", "input", "output"))
        self._elements = {value.name: value.type.tensor_type.elem_type for value in model.graph.input}
        for tensor in model.graph.initializer:
            if volume(tensor.dims) > _LARGEST_KEPT_CONSTANT:
                graph.input.append(declare(tensor.name, tensor.data_type, tuple(tensor.dims)))
            else:
                graph.initializer.append(tensor)

    def infer(
        self, names: Sequence[str], shapes: Mapping[str, Shape], values: Mapping[str, Sequence[int]]
    ) -> dict[str, Inferred]:
        """`shapes` has every input, and `values` those that are shape tensors, as far as they are known."""
        model = ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        for name, element in self._elements.items():
            if name in values:
                graph.initializer.append(onnx.helper.make_tensor(name, element, shapes[name], values[name]))
            else:
                graph.input.append(declare(name, element, shapes[name]))
        for name in dict.fromkeys(names):
            graph.output.add(name=name)
            # A session reports a scalar and an unknown rank alike. The shape of the shape tells them apart.
            graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name}/pobi/shape"]))
            graph.output.add(name=f"{name}/pobi/shape")

        found = {output.name: output for output in folding_session(model.SerializeToString()).get_outputs()}
        results = {}
        for name in names:
            has_rank = _sizes(found[f"{name}/pobi/shape"].shape, name) == (len(found[name].shape),)
            shape = _sizes(found[name].shape, name) if has_rank else None
            results[name] = Inferred(_element(found[name].type), shape)
        return results


def _sizes(dims: Sequence[int | str | None], name: str) -> Shape:
    if any(isinstance(size, int) and size < 0 for size in dims):
        raise Refusal(f"{name!r} would have a negative size: {tuple(dims)}.")
    return tuple(size if isinstance(size, int) else -1 for size in dims)


def _element(description: str) -> int:
    name = description.removeprefix("tensor(").removesuffix(")").upper()
    elements: dict[str, int] = dict(TensorProto.DataType.items())
    return elements.get(name, TensorProto.UNDEFINED)


def shape_inputs(graph: GraphProto) -> set[str]:
    """The small integer inputs whose values decide a shape. TensorRT reads them from host memory."""
    nodes = [node for inner in all_graphs(graph) for node in inner.node]
    producers = {name: node for node in nodes for name in node.output}
    pending = [
        name
        for node in nodes
        for position, name in enumerate(node.input)
        if name and position in _SHAPE_OPERANDS.get(node.op_type, ())
    ]
    deciding = set(pending)
    while pending:
        producer = producers.get(pending.pop())
        if producer is not None and producer.op_type not in _OPAQUE_OPERATORS:
            sources = set(filter(None, producer.input)) - deciding
            deciding |= sources
            pending += sources
    return {value.name for value in graph.input if value.name in deciding and _can_be_shape(value)}


def _can_be_shape(value: onnx.ValueInfoProto) -> bool:
    shape = declared_shape(value)
    if shape is None or len(shape) > 1 or not 0 < volume(shape) <= _LARGEST_SHAPE_TENSOR:
        return False
    return value.type.tensor_type.elem_type in (TensorProto.INT32, TensorProto.INT64)
