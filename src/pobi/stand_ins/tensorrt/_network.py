"""A network: a parsed ONNX model, and what the script has changed about its inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import onnx
from onnx import ModelProto, NodeProto

from . import _graphs
from ._dims import Dims, InvalidDims, Shape, as_shape
from ._enums import NUMPY_TYPES, DataType, TensorFormat, TensorLocation
from ._logger import ILogger, log_error
from ._objects import ApiObject, Refusal
from ._shapes import Inferred, Skeleton, shape_inputs
from ._unsupported import refuse

_Item = TypeVar("_Item")

_LINEAR = 1 << TensorFormat.LINEAR


class ITensor(ApiObject):
    is_execution_tensor = True

    def __init__(self, network: INetworkDefinition, onnx_name: str) -> None:
        self._network = network
        self._onnx_name = onnx_name
        self._name = onnx_name
        self._chosen_dtype: DataType | None = None

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def shape(self) -> Dims:
        shape = self._network._describe(self._onnx_name).shape
        return InvalidDims() if shape is None else Dims(shape)

    @shape.setter
    def shape(self, shape: Iterable[int]) -> None:
        if self.is_network_input:
            self._network._resize_input(self._onnx_name, as_shape(shape))
        else:
            log_error(self._network._logger, "ITensor.shape", f"{self.name!r} is not an input.")

    @property
    def dtype(self) -> DataType:
        if self._chosen_dtype is not None:
            return self._chosen_dtype
        element = self._network._describe(self._onnx_name).element
        return _graphs.port_type(self.name, element)

    @dtype.setter
    def dtype(self, dtype: DataType) -> None:
        # To TensorRT, int8 for a float tensor means quantising it with a scale, which a cast would not do.
        if dtype not in NUMPY_TYPES or (dtype == DataType.INT8 and self.dtype != dtype):
            refuse(f"changing an input or output to {dtype}", "Use float32 or float16.")
        self._chosen_dtype = DataType(dtype)

    @property
    def allowed_formats(self) -> int:
        return _LINEAR

    @allowed_formats.setter
    def allowed_formats(self, formats: int) -> None:
        if not formats & _LINEAR:
            refuse("vectorised tensor formats", "Allow TensorFormat.LINEAR.")

    @property
    def is_network_input(self) -> bool:
        return self in self._network._inputs

    @property
    def is_network_output(self) -> bool:
        return self in self._network._outputs

    @property
    def is_shape_tensor(self) -> bool:
        return self._onnx_name in self._network._shape_inputs

    @property
    def location(self) -> TensorLocation:
        return TensorLocation.HOST if self.is_shape_tensor else TensorLocation.DEVICE


class _Connected(ApiObject):
    """What a layer and a network share."""

    _inputs: Sequence[ITensor | None]
    _outputs: Sequence[ITensor]

    @property
    def num_inputs(self) -> int:
        return len(self._inputs)

    @property
    def num_outputs(self) -> int:
        return len(self._outputs)

    def get_input(self, index: int) -> ITensor | None:
        return _item(self._inputs, index)

    def get_output(self, index: int) -> ITensor | None:
        return _item(self._outputs, index)


class ILayer(_Connected):
    """One ONNX node. It computes in the model's own types, whatever precision is asked for."""

    name = ""
    metadata = ""
    precision = DataType.FLOAT

    def __init__(self, network: INetworkDefinition, node: NodeProto) -> None:
        self._inputs = [network._tensor(name) if name else None for name in node.input]
        self._outputs = [network._tensor(name) for name in node.output if name]
        self.name = node.name or f"{node.op_type} of {', '.join(node.input)}"

    def set_output_type(self, index: int, dtype: DataType) -> None:
        """Like `precision`, this only constrains TensorRT's choice. An output's type is `ITensor.dtype`."""


class INetworkDefinition(_Connected):
    name = "Unnamed Network 0"
    has_implicit_batch_dimension = False

    def __init__(self, logger: ILogger, flags: int) -> None:
        self._logger = logger
        self._flags = flags
        self._clear()

    def _clear(self) -> None:
        self._model = ModelProto()
        self._tensors: dict[str, ITensor] = {}
        self._inputs: list[ITensor] = []
        self._outputs: list[ITensor] = []
        self._layers: list[ILayer] = []
        self._shape_inputs: set[str] = set()
        self._known: dict[str, Inferred] = {}
        self._declared_outputs: dict[str, Shape | None] = {}

    @property
    def flags(self) -> int:
        return self._flags

    def get_flag(self, flag: int) -> bool:
        return bool(self._flags >> flag & 1)

    @property
    def num_layers(self) -> int:
        return len(self._layers)

    def get_layer(self, index: int) -> ILayer | None:
        return _item(self._layers, index)

    def __len__(self) -> int:
        return len(self._layers)

    def __getitem__(self, index: int) -> ILayer:
        return self._layers[index]

    def mark_output(self, tensor: ITensor) -> None:
        if tensor._network is not self or tensor.is_network_input:
            log_error(self._logger, "mark_output", f"{tensor.name!r} is not computed by this network.")
        elif not tensor.is_network_output:
            self._outputs.append(tensor)

    def unmark_output(self, tensor: ITensor) -> None:
        if tensor.is_network_output:
            self._outputs.remove(tensor)

    def _adopt(self, model: ModelProto) -> None:
        """Takes over a model that has been read. If it is refused, the network stays empty."""
        graph = model.graph
        self._model = model
        self._declared_outputs = {value.name: _graphs.declared_shape(value) for value in graph.output}
        _graphs.forget_shapes(graph)
        self._skeleton = Skeleton(model)
        self._shape_inputs = shape_inputs(graph)
        self._inputs = [self._tensor(value.name) for value in graph.input]
        self._outputs = [self._tensor(value.name) for value in graph.output]
        self._layers = [ILayer(self, node) for node in graph.node]
        try:
            self._known = {value.name: _input_description(value) for value in graph.input}
            self._known |= self._infer([value.name for value in graph.output], self._input_shapes(), {})
        except Refusal:
            self._clear()
            raise

    def _tensor(self, onnx_name: str) -> ITensor:
        if onnx_name not in self._tensors:
            self._tensors[onnx_name] = ITensor(self, onnx_name)
        return self._tensors[onnx_name]

    def _input_shapes(self) -> dict[str, Shape]:
        return {tensor._onnx_name: tuple(tensor.shape) for tensor in self._inputs}

    def _resize_input(self, onnx_name: str, shape: Shape) -> None:
        self._known = {tensor._onnx_name: self._known[tensor._onnx_name] for tensor in self._inputs}
        self._known[onnx_name] = Inferred(self._known[onnx_name].element, shape)
        # Of what the model says about its outputs, only their ranks still hold.
        for name, declared in self._declared_outputs.items():
            self._declared_outputs[name] = declared and (-1,) * len(declared)

    def _describe(self, onnx_name: str) -> Inferred:
        if onnx_name not in self._known:
            # A script that asks about one inner tensor often goes on to all of them.
            names = [name for name in self._tensors if name not in self._known]
            try:
                self._known |= self._infer(names, self._input_shapes(), {})
            except Refusal as refusal:
                raise RuntimeError(f"The shape of {onnx_name!r} cannot be worked out. {refusal}") from None
        return self._known[onnx_name]

    def _infer(
        self, names: Sequence[str], shapes: Mapping[str, Shape], values: Mapping[str, Sequence[int]]
    ) -> dict[str, Inferred]:
        """Where inference cannot tell, as after a loop, the model's own declaration counts."""
        found = self._skeleton.infer(names, shapes, values)
        return {name: found[name].completed(self._declared_outputs.get(name)) for name in names}

    def _runnable_model(self) -> ModelProto:
        """The model with the script's inputs and outputs: their names, types and shapes."""
        model = ModelProto()
        model.CopyFrom(self._model)
        graph = model.graph
        # Inner names give way, so that the script's cannot collide with them.
        inner = {name: f"pobi/{name}" for name in _graphs.tensor_names(graph)}
        _graphs.rename(graph, inner)
        nodes = list(graph.node)
        del graph.input[:], graph.output[:], graph.node[:]
        for tensor in self._inputs:
            outer = _graphs.declare(tensor.name, _graphs.onnx_type(tensor.dtype), tensor.shape)
            graph.input.append(outer)
            graph.node.append(_convert(outer, self._inner_value(tensor, inner)))
        graph.node.extend(nodes)
        for tensor in self._outputs:
            outer = onnx.helper.make_tensor_value_info(tensor.name, _graphs.onnx_type(tensor.dtype), None)
            graph.output.append(outer)
            graph.node.append(_convert(self._inner_value(tensor, inner), outer))
        return model

    def _inner_value(self, tensor: ITensor, names: Mapping[str, str]) -> onnx.ValueInfoProto:
        element = self._describe(tensor._onnx_name).element
        return onnx.helper.make_tensor_value_info(names[tensor._onnx_name], element, None)


def _input_description(value: onnx.ValueInfoProto) -> Inferred:
    shape = _graphs.declared_shape(value)
    if shape is None or len(shape) > Dims.MAX_DIMS:
        raise Refusal(f"the input {value.name!r} must be a tensor with a declared rank of at most 8.")
    return Inferred(value.type.tensor_type.elem_type, shape)


def _convert(source: onnx.ValueInfoProto, target: onnx.ValueInfoProto) -> NodeProto:
    element = target.type.tensor_type.elem_type
    if source.type.tensor_type.elem_type == element:
        return onnx.helper.make_node("Identity", [source.name], [target.name])
    return onnx.helper.make_node("Cast", [source.name], [target.name], to=element)


def _item(items: Sequence[_Item], index: int) -> _Item | None:
    return items[index] if 0 <= index < len(items) else None
