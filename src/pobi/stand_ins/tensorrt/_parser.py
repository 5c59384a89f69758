"""The ONNX parser."""

from __future__ import annotations

import os
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto, NodeProto, external_data_helper

from . import _graphs
from ._enums import ErrorCode
from ._logger import ILogger, checked, log_error
from ._network import INetworkDefinition, ITensor
from ._objects import Flags, Refusal
from ._unsupported import refuse

# Protocol Buffers stop at 2 GiB, and the engine's model is a little larger than the one that was parsed.
LARGEST_MODEL = 2000 << 20

# Before the first, weights had to be inputs too. Later versions than the second add nothing that TensorRT
# reads, but exporters stamp them on models before ONNX Runtime accepts them.
_OLDEST_IR_VERSION = 4
_NEWEST_IR_VERSION = 10

_ONNX_DOMAINS = ("", "ai.onnx")
# ONNX Runtime judges the operators of these.
_OTHER_DOMAINS = ("ai.onnx.ml", "com.microsoft")


class ParserError(Exception):
    def __init__(self, code: ErrorCode, text: str, index: int = -1, node: NodeProto | None = None) -> None:
        self._code = code
        self._text = text
        self._index = index
        self._name, self._operator = ("", "") if node is None else (node.name, node.op_type)

    def code(self) -> ErrorCode:
        return self._code

    def desc(self) -> str:
        return self._text

    def node(self) -> int:
        return self._index

    def node_name(self) -> str:
        return self._name

    def node_operator(self) -> str:
        return self._operator

    def file(self) -> str:
        return os.path.basename(__file__)

    def func(self) -> str:
        return "parse"

    def line(self) -> int:
        return 0

    def __str__(self) -> str:
        place = "" if self._index < 0 else f"In node {self._index}, {self._name!r} ({self._operator}): "
        return f"{place}{self._code.name}: {self._text}"

    __repr__ = __str__


class OnnxParser(Flags):
    def __init__(self, network: INetworkDefinition, logger: ILogger) -> None:
        self._network = network
        self._logger = checked(logger)
        self._errors: list[ParserError] = []

    @property
    def num_errors(self) -> int:
        return len(self._errors)

    def get_error(self, index: int) -> ParserError | None:
        return self._errors[index] if 0 <= index < len(self._errors) else None

    def clear_errors(self) -> None:
        self._errors.clear()

    def supports_operator(self, op_name: str) -> bool:
        return onnx.defs.has(op_name)

    def get_layer_output_tensor(self, name: str, i: int) -> ITensor | None:
        return next((layer.get_output(i) for layer in self._network._layers if layer.name == name), None)

    def parse_from_file(self, model: str) -> bool:
        try:
            with open(model, "rb") as file:
                data = file.read(LARGEST_MODEL + 1)
        except OSError as error:
            reason = f"cannot read {model}: {error.strerror}."
            return self._report([ParserError(ErrorCode.MODEL_DESERIALIZE_FAILED, reason)])
        return self.parse(data, model)

    def parse(self, model: Any, path: str | None = None) -> bool:
        if self._network.num_inputs or self._network.num_layers:
            refuse("parsing a second model into a network", "Join the models with onnx.compose.")
        try:
            parsed = _read(memoryview(model).cast("B"), path)
            if errors := _unknown_operators(parsed):
                return self._report(errors)
            self._network._adopt(parsed)
        except ParserError as error:
            return self._report([error])
        except Refusal as refusal:
            return self._report([ParserError(ErrorCode.INVALID_GRAPH, str(refusal))])
        return True

    def _report(self, errors: list[ParserError]) -> bool:
        self._errors += errors
        for error in errors:
            log_error(self._logger, "OnnxParser", error)
        return False


def _read(data: memoryview, path: str | None) -> ModelProto:
    _check_size(len(data))
    model = ModelProto()
    try:
        model.ParseFromString(bytes(data))
    except DecodeError:
        model.Clear()
    if not model.graph.output or not model.opset_import:
        reason = "this is not an ONNX model, or it is cut off."
        if bytes(data[:24]) == b"version https://git-lfs.":
            reason = "this is a Git LFS pointer, and not the model. Run `git lfs pull`."
        raise ParserError(ErrorCode.MODEL_DESERIALIZE_FAILED, reason)
    _load_external_data(model, os.path.dirname(os.path.abspath(path)) if path else os.getcwd(), len(data))
    _normalise(model)
    return model


def _check_size(size: int) -> None:
    if size > LARGEST_MODEL:
        reason = f"pobi's TensorRT takes models of up to {LARGEST_MODEL >> 20} MiB. Split this one."
        raise ParserError(ErrorCode.UNSUPPORTED_GRAPH, reason)


def _load_external_data(model: ModelProto, folder: str, size: int) -> None:
    """onnx's own loader refuses links, and Hugging Face's cache is made of them."""
    for tensor in filter(external_data_helper.uses_external_data, _graphs.stored_tensors(model)):
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        try:
            if os.path.isabs(location) or os.path.normpath(location).split("/")[0] == "..":
                raise ValueError("it is outside the model's folder")
            with open(os.path.join(folder, location), "rb") as file:
                rest = os.fstat(file.fileno()).st_size - file.seek(int(entries.get("offset", 0)))
                length = int(entries.get("length", rest))
                size += length
                _check_size(size)
                if not 0 <= length <= rest:
                    raise ValueError("it is cut off")
                tensor.raw_data = file.read(length)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise ParserError(
                ErrorCode.INVALID_VALUE,
                f"cannot read the weights in {location!r}, from {folder}: {reason}. "
                "Keep that file beside the model, and use parse_from_file or give parse the model's path.",
            ) from None
        tensor.ClearField("data_location")
        del tensor.external_data[:]


def _normalise(model: ModelProto) -> None:
    """An input that has a default is a weight to TensorRT."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = min(max(model.ir_version, _OLDEST_IR_VERSION), _NEWEST_IR_VERSION)


def _unknown_operators(model: ModelProto) -> list[ParserError]:
    functions = {(function.domain, function.name) for function in model.functions}

    def is_known(node: NodeProto) -> bool:
        if node.domain in _ONNX_DOMAINS and onnx.defs.has(node.op_type):
            return True
        return node.domain in _OTHER_DOMAINS or (node.domain, node.op_type) in functions

    reason = "this is not an ONNX operator, and pobi's TensorRT has no plugins. Export the model without it."
    return [
        ParserError(ErrorCode.UNSUPPORTED_NODE, reason, index, node)
        for graph in _graphs.all_graphs(model.graph)
        for index, node in enumerate(graph.node)
        if not is_known(node)
    ]
