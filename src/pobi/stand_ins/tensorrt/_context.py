"""Execution contexts: the shapes and addresses of a run, and its copies on the program's stream."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _driver
from ._bindings import ContextBindings
from ._dims import Dims, InvalidDims, Shape, as_shape, fits, volume
from ._enums import ProfilingVerbosity, nptype
from ._logger import log_error
from ._objects import Refusal, as_handle
from ._plan import Port
from ._runner import Sizes
from ._unsupported import refuse

if TYPE_CHECKING:
    from ._engine import ICudaEngine

_ALIGNMENT = 256
_DEFAULT_STREAM = 0


class IOutputAllocator:
    def reallocate_output(self, tensor_name: str, memory: int, size: int, alignment: int) -> int | None:
        raise NotImplementedError("A subclass of IOutputAllocator must define reallocate_output_async.")

    def reallocate_output_async(
        self, tensor_name: str, memory: int, size: int, alignment: int, stream: int
    ) -> int | None:
        return self.reallocate_output(tensor_name, memory, size, alignment)

    def notify_shape(self, tensor_name: str, shape: Dims) -> None:
        raise NotImplementedError("A subclass of IOutputAllocator must define notify_shape.")


class IExecutionContext(ContextBindings):
    name = ""
    debug_sync = False
    device_memory = 0
    enqueue_emits_profile = True
    nvtx_verbosity = ProfilingVerbosity.LAYER_NAMES_ONLY
    persistent_cache_limit = 0
    profiler = None  # none can be made

    def __init__(self, engine: ICudaEngine) -> None:
        self._engine = engine
        self._runner = engine._runner
        self._addresses: dict[str, int] = {}
        self._allocators: dict[str, IOutputAllocator | None] = {}
        self._input_consumed_event = 0
        self._select_profile(0)

    @property
    def engine(self) -> ICudaEngine:
        return self._engine

    @property
    def active_optimization_profile(self) -> int:
        return self._profile_index

    @active_optimization_profile.setter
    def active_optimization_profile(self, profile_index: int) -> None:  # TensorRT 8
        self.set_optimization_profile_async(profile_index, _DEFAULT_STREAM)

    def set_optimization_profile_async(self, profile_index: int, stream_handle: int) -> bool:
        count = self._engine.num_optimization_profiles
        if not 0 <= profile_index < count:
            raise RuntimeError(f"There is no optimization profile {profile_index}. The engine has {count}.")
        if profile_index != self._profile_index:
            self._select_profile(profile_index)
        return True

    def _select_profile(self, index: int) -> None:
        self._profile_index = index
        self._profile = self._engine._plan.profiles[index]
        # An input for which the profile allows one shape needs no call to set it.
        self._shapes = {port.name: port.shape for port in self._runner.inputs}
        for port in self._runner.inputs:
            bounds = self._profile[port.name]
            if not port.is_shape_tensor and bounds.least == bounds.most:
                self._shapes[port.name] = bounds.least

    def set_input_shape(self, name: str, shape: Iterable[int]) -> bool:
        port, sizes = self._engine._port(name, "set_input_shape"), as_shape(shape)
        if port is None:
            return False
        if not port.is_input:
            return self._fail("set_input_shape", f"{name!r} is an output.")
        if not fits(sizes, port.shape):
            return self._fail("set_input_shape", f"{sizes} does not match {port.shape}, which {name!r} has.")
        if not port.is_shape_tensor and not self._profile[name].holds(sizes):
            return self._fail("set_input_shape", self._outside_profile(name, sizes))
        self._shapes[name] = sizes
        return True

    def get_tensor_shape(self, name: str) -> Dims:
        port = self._engine._port(name, "get_tensor_shape")
        if port is None:
            return InvalidDims()
        if port.is_input:
            return Dims(self._shapes[name])
        if self._unspecified():
            return Dims(port.shape)
        try:
            return Dims(self._runner.output_shapes(self._sizes())[name])
        except Refusal as refusal:
            self._fail("get_tensor_shape", refusal)
            return InvalidDims()

    def get_tensor_strides(self, name: str) -> Dims:
        shape = self.get_tensor_shape(name)
        inner_shapes = [shape[axis + 1 :] for axis in range(len(shape))]
        return Dims(-1 if -1 in inner else volume(inner) for inner in inner_shapes)

    def get_max_output_size(self, name: str) -> int:
        if name in self._shapes or name not in self._engine._ports or self._unspecified():
            return -1
        shape = self.get_tensor_shape(name)
        if -1 in shape:
            refuse(f"a bound for {name!r}, whose size depends on the data", "Use set_output_allocator.")
        return int(volume(shape) * self._engine.get_tensor_dtype(name).itemsize)

    def infer_shapes(self) -> list[str]:
        if missing := self._unspecified():
            return missing
        try:
            self._runner.output_shapes(self._sizes())
        except Refusal as refusal:
            raise RuntimeError(f"infer_shapes: {refusal}") from None
        return []

    @property
    def all_binding_shapes_specified(self) -> bool:
        return not any(-1 in shape for shape in self._shapes.values())

    @property
    def all_shape_inputs_specified(self) -> bool:
        return all(self._addresses.get(port.name) for port in self._runner.inputs if port.is_shape_tensor)

    def set_tensor_address(self, name: str, memory: int) -> bool:
        if self._engine._port(name, "set_tensor_address") is None:
            return False
        self._addresses[name] = as_handle(memory)
        return True

    def get_tensor_address(self, name: str) -> int:
        return self._addresses.get(name, 0)

    def set_output_allocator(self, name: str, output_allocator: IOutputAllocator | None) -> bool:
        if name in self._shapes or name not in self._engine._ports:
            return self._fail("set_output_allocator", f"{name!r} is not an output.")
        self._allocators[name] = output_allocator
        return True

    def get_output_allocator(self, name: str) -> IOutputAllocator | None:
        return self._allocators.get(name)

    def set_input_consumed_event(self, event: int) -> bool:
        self._input_consumed_event = as_handle(event)
        return True

    def get_input_consumed_event(self) -> int:
        return self._input_consumed_event

    def set_device_memory(self, memory: int, size: int) -> None:
        self.device_memory = memory

    def update_device_memory_size_for_shapes(self) -> int:
        return self._engine.device_memory_size

    def set_aux_streams(self, aux_streams: Sequence[int]) -> None:
        """TensorRT uses as many as `num_aux_streams`, which is none."""

    def execute_v2(self, bindings: Sequence[int]) -> bool:
        return self._bind(bindings, "execute_v2") and self._execute(_DEFAULT_STREAM, "execute_v2")

    def execute_async_v3(self, stream_handle: int) -> bool:
        return self._execute(as_handle(stream_handle), "execute_async_v3")

    def _execute(self, stream: int, call: str) -> bool:
        """The model runs on the calling thread, once the stream has reached this point. A host function
        would need Python's lock, and deadlock with any call that waits for the stream while holding it."""
        _driver.ensure_context()
        if _driver.is_capturing(stream):
            refuse("capturing an engine in a CUDA graph", f"Call {call} each time instead.")
        try:
            self._check_ready()
            sizes = self._sizes()
            if stream == _DEFAULT_STREAM:
                _driver.wait_for_device()  # as TensorRT documents
            self._write_outputs(self._run(self._read_inputs(sizes, stream), sizes), stream)
        except Refusal as refusal:
            return self._fail(call, refusal)
        return True

    def _check_ready(self) -> None:
        for port in self._engine._plan.ports:
            shape = self._shapes.get(port.name, port.shape)
            if port.is_input and -1 in shape:
                raise Refusal(f"the input {port.name!r} has no shape yet. Call set_input_shape.")
            has_place = self._addresses.get(port.name) or self._allocators.get(port.name) is not None
            if not has_place and 0 not in shape:
                raise Refusal(f"{port.name!r} has no address. Call set_tensor_address.")

    def _read_inputs(self, sizes: Sizes, stream: int) -> dict[str, NDArray[Any]]:
        arrays = {}
        try:
            for port, given in zip(self._runner.inputs, sizes, strict=True):
                if port.is_shape_tensor:
                    arrays[port.name] = np.array(given, nptype(port.dtype)).reshape(port.shape)
                else:
                    arrays[port.name] = np.empty(given, nptype(port.dtype))
                    _driver.download(arrays[port.name], self.get_tensor_address(port.name), stream, port.name)
        finally:
            _driver.wait_for_stream(stream)  # a copy must not outlive its array
        if self._input_consumed_event:
            _driver.record_event(self._input_consumed_event, stream)
        return arrays

    def _run(self, inputs: dict[str, NDArray[Any]], sizes: Sizes) -> list[NDArray[Any]]:
        try:
            results = self._runner.run(inputs)
        except RuntimeError:
            self._runner.output_shapes(sizes)  # if the shapes are at fault, that is a refusal
            raise
        promised = self._runner.promised_shapes(sizes)
        for port, result in zip(self._runner.outputs, results, strict=True):
            if not fits(result.shape, promised[port.name]):
                raise RuntimeError(
                    f"The output {port.name!r} came out as {result.shape}, and pobi's TensorRT had reported "
                    f"{promised[port.name]}. Declare its varying sizes as dynamic in the ONNX model."
                )
        return results

    def _write_outputs(self, results: Sequence[NDArray[Any]], stream: int) -> None:
        try:
            for port, result in zip(self._runner.outputs, results, strict=True):
                _driver.upload(result, self._place_output(port.name, result, stream), stream, port.name)
        finally:
            _driver.wait_for_stream(stream)

    def _place_output(self, name: str, result: NDArray[Any], stream: int) -> int:
        address, allocator = self.get_tensor_address(name), self._allocators.get(name)
        if allocator is None:
            return address
        size = max(result.nbytes, 1)
        memory = allocator.reallocate_output_async(name, address, size, _ALIGNMENT, stream)
        if memory is None or not as_handle(memory):
            raise Refusal(f"the allocator of {name!r} gave no memory for {size} bytes.")
        allocator.notify_shape(name, Dims(result.shape))
        return as_handle(memory)

    def _unspecified(self) -> list[str]:
        return [
            port.name
            for port in self._runner.inputs
            if -1 in self._shapes[port.name] or (port.is_shape_tensor and not self._addresses.get(port.name))
        ]

    def _sizes(self) -> Sizes:
        inputs = self._runner.inputs
        return tuple(
            self._values(port) if port.is_shape_tensor else self._shapes[port.name] for port in inputs
        )

    def _values(self, port: Port) -> Shape:
        address = self._addresses[port.name]
        if _driver.is_device_memory(address):
            raise Refusal(f"{port.name!r} is a shape tensor, so its address must be in host memory.")
        data = ctypes.string_at(address, int(volume(port.shape) * port.dtype.itemsize))
        values = tuple(np.frombuffer(data, nptype(port.dtype)).tolist())
        if not self._profile[port.name].holds(values):
            raise Refusal(self._outside_profile(port.name, values))
        return values

    def _outside_profile(self, name: str, sizes: Shape) -> str:
        bounds = self._profile[name]
        return (
            f"{sizes} is outside optimization profile {self._profile_index}, "
            f"which allows {name!r} from {bounds.least} to {bounds.most}."
        )

    def _fail(self, call: str, reason: object) -> bool:
        log_error(self._engine._logger, call, reason)
        return False
