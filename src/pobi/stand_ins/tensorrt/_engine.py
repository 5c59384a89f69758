"""Engines, and the runtime that loads them."""

from __future__ import annotations

from typing import Any

from ._bindings import EngineBindings
from ._context import IExecutionContext
from ._dims import Dims, InvalidDims
from ._enums import (
    DataType,
    EngineCapability,
    ExecutionContextAllocationStrategy,
    HardwareCompatibilityLevel,
    ProfilingVerbosity,
    TensorFormat,
    TensorIOMode,
    TensorLocation,
)
from ._logger import ILogger, checked, log_error
from ._objects import ApiObject, IHostMemory, Refusal
from ._plan import Plan, Port, Range, read_plan, write_plan
from ._runner import Runner


class ICudaEngine(EngineBindings):
    # ONNX Runtime keeps its activations in memory of its own.
    device_memory_size = 0
    device_memory_size_v2 = 0
    streamable_weights_size = 0
    num_aux_streams = 0
    has_implicit_batch_dimension = False
    refittable = False
    engine_capability = EngineCapability.STANDARD
    hardware_compatibility_level = HardwareCompatibilityLevel.NONE
    profiling_verbosity = ProfilingVerbosity.LAYER_NAMES_ONLY

    def __init__(self, plan: Plan, logger: ILogger) -> None:
        self._plan = plan
        self._logger = logger
        self._ports = {port.name: port for port in plan.ports}
        self._runner = Runner(plan, logger)
        self._types_asked: set[str] = set()

    @property
    def name(self) -> str:
        return self._plan.name

    @property
    def num_io_tensors(self) -> int:
        return len(self._ports)

    @property
    def num_optimization_profiles(self) -> int:
        return len(self._plan.profiles)

    @property
    def num_layers(self) -> int:
        return self._runner.num_layers

    def __getitem__(self, index: int) -> str:
        return self._plan.ports[index].name

    def serialize(self) -> IHostMemory:
        return IHostMemory(write_plan(self._plan))

    def create_execution_context(
        self, strategy: ExecutionContextAllocationStrategy = ExecutionContextAllocationStrategy.STATIC
    ) -> IExecutionContext:
        return IExecutionContext(self)

    def create_execution_context_without_device_memory(self) -> IExecutionContext:
        return IExecutionContext(self)

    def get_device_memory_size_for_profile(self, profile_index: int) -> int:
        return 0

    get_device_memory_size_for_profile_v2 = get_device_memory_size_for_profile

    def get_tensor_name(self, index: int) -> str | None:
        if 0 <= index < len(self._ports):
            return self[index]
        log_error(self._logger, "get_tensor_name", f"the engine has no tensor {index}.")
        return None

    def get_tensor_mode(self, name: str) -> TensorIOMode:
        if name not in self._ports:
            return TensorIOMode.NONE
        return TensorIOMode.INPUT if self._ports[name].is_input else TensorIOMode.OUTPUT

    def get_tensor_shape(self, name: str) -> Dims:
        port = self._port(name, "get_tensor_shape")
        return InvalidDims() if port is None else Dims(port.shape)

    def get_tensor_dtype(self, name: str) -> DataType:
        self._types_asked.add(name)
        port = self._port(name, "get_tensor_dtype")
        return DataType.FLOAT if port is None else port.dtype

    def is_shape_inference_io(self, name: str) -> bool:
        port = self._port(name, "is_shape_inference_io")
        return port is not None and port.is_shape_tensor

    def get_tensor_location(self, name: str) -> TensorLocation:
        return TensorLocation.HOST if self.is_shape_inference_io(name) else TensorLocation.DEVICE

    def get_tensor_format(self, name: str, profile_index: int = 0) -> TensorFormat:
        return TensorFormat.LINEAR

    def get_tensor_format_desc(self, name: str, profile_index: int = 0) -> str:
        return f"Row major linear {self.get_tensor_dtype(name).name} format (kLINEAR)"

    def get_tensor_vectorized_dim(self, name: str, profile_index: int = 0) -> int:
        return -1

    def get_tensor_components_per_element(self, name: str, profile_index: int = 0) -> int:
        return 1

    def get_tensor_bytes_per_component(self, name: str, profile_index: int = 0) -> float:
        return self.get_tensor_dtype(name).itemsize

    def get_tensor_profile_shape(self, name: str, profile_index: int) -> list[Dims]:
        bounds = self._range(name, profile_index)
        if bounds is None:
            return [InvalidDims()] * 3
        port = self._ports[name]
        return [Dims(port.shape if port.is_shape_tensor else shape) for shape in bounds]

    def get_tensor_profile_values(self, name: Any, profile_index: Any) -> list[list[int]]:
        if isinstance(name, int):  # TensorRT documents one order, and takes the other
            name, profile_index = profile_index, name
        if not self.is_shape_inference_io(name):
            raise RuntimeError(f"{name!r} is not an input that is a shape tensor.")
        return [list(values) for values in self._range(name, profile_index) or ()]

    def _port(self, name: str, call: str) -> Port | None:
        if not isinstance(name, str):
            raise TypeError(f"{call} takes a tensor's name. get_tensor_name gives it for an index.")
        if name not in self._ports:
            log_error(self._logger, call, f"there is no tensor {name!r}. The engine has {list(self._ports)}.")
        return self._ports.get(name)

    def _range(self, name: str, profile_index: int) -> Range | None:
        profiles = self._plan.profiles
        if 0 <= profile_index < len(profiles) and name in profiles[profile_index]:
            return profiles[profile_index][name]
        log_error(self._logger, "ICudaEngine", f"there is no profile {profile_index} with an input {name!r}.")
        return None


class Runtime(ApiObject):
    num_DLA_cores = 0
    DLA_core = -1
    engine_host_code_allowed = False
    max_threads = 1
    temporary_directory = None
    tempfile_control_flags = 3

    def __init__(self, logger: ILogger) -> None:
        self._logger = checked(logger)

    @property
    def logger(self) -> ILogger:
        return self._logger

    def deserialize_cuda_engine(self, serialized_engine: Any) -> ICudaEngine | None:
        try:
            return ICudaEngine(read_plan(memoryview(serialized_engine).cast("B")), self._logger)
        except Refusal as refusal:
            log_error(self._logger, "deserialize_cuda_engine", refusal)
            return None
