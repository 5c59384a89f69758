"""Building an engine: checking the profiles against the network, and working out the outputs' shapes."""

from __future__ import annotations

from collections.abc import Sequence

from ._config import IBuilderConfig, IOptimizationProfile
from ._dims import Dims, Shape, common_sizes, fits, volume
from ._engine import ICudaEngine
from ._logger import ILogger, Severity, checked, log_error
from ._network import INetworkDefinition, ITensor
from ._objects import ApiObject, IHostMemory, Refusal
from ._plan import Plan, Port, Profile, Range

_PHASE = "Building engine"


class Builder(ApiObject):
    # Scripts ask before they set a flag. The first two flags do no harm, and the third needs a calibrator.
    platform_has_tf32 = True
    platform_has_fast_fp16 = True
    platform_has_fast_int8 = False
    num_DLA_cores = 0
    max_threads = 1
    max_batch_size = 1  # TensorRT 8, where an ONNX network ignores it too

    def __init__(self, logger: ILogger) -> None:
        self._logger = checked(logger)

    @property
    def logger(self) -> ILogger:
        return self._logger

    def create_network(self, flags: int = 0) -> INetworkDefinition:
        return INetworkDefinition(self._logger, flags)

    def create_builder_config(self) -> IBuilderConfig:
        return IBuilderConfig()

    def create_optimization_profile(self) -> IOptimizationProfile:
        return IOptimizationProfile()

    def build_serialized_network(
        self, network: INetworkDefinition, config: IBuilderConfig
    ) -> IHostMemory | None:
        engine = self.build_engine_with_config(network, config)
        return None if engine is None else engine.serialize()

    def build_engine_with_config(
        self, network: INetworkDefinition, config: IBuilderConfig
    ) -> ICudaEngine | None:
        config._refuse_other_engines()
        monitor = config.progress_monitor
        if monitor is not None:
            monitor.phase_start(_PHASE, None, 1)
        try:
            plan = _make_plan(network, config, self._logger)
            if monitor is not None and not monitor.step_complete(_PHASE, 0):
                raise Refusal("the progress monitor cancelled it.")
            return ICudaEngine(plan, self._logger)
        except Refusal as refusal:
            log_error(self._logger, "The engine cannot be built", refusal)
            return None
        finally:
            if monitor is not None:
                monitor.phase_finish(_PHASE)

    build_engine = build_engine_with_config  # TensorRT 8


def _make_plan(network: INetworkDefinition, config: IBuilderConfig, logger: ILogger) -> Plan:
    if not network._outputs:
        raise Refusal("the network has no output. Parse a model into it, and check the parser's errors.")
    given = config._profiles or [IOptimizationProfile()]
    profiles = [_complete(profile, index, network._inputs, logger) for index, profile in enumerate(given)]
    inputs = [_input_port(tensor, profiles) for tensor in network._inputs]
    ports = (*inputs, *_output_ports(network, profiles))
    if len({port.name for port in ports}) < len(ports):
        raise Refusal("two of the inputs and outputs have the same name.")
    return Plan(network.name, ports, tuple(profiles), network._runnable_model().SerializeToString())


def _complete(
    profile: IOptimizationProfile, index: int, inputs: Sequence[ITensor], logger: ILogger
) -> Profile:
    for name in {*profile._shapes, *profile._values} - {tensor.name for tensor in inputs}:
        logger.log(Severity.WARNING, f"Profile {index} names {name!r}, which is not an input.")
    return {tensor.name: _range_of(tensor, profile, index) for tensor in inputs}


def _range_of(tensor: ITensor, profile: IOptimizationProfile, index: int) -> Range:
    name, shape = tensor.name, tuple(tensor.shape)
    if tensor.is_shape_tensor:
        values = profile._values.get(name)
        if values is None or len(values.best) != volume(shape):
            raise Refusal(
                f"the input {name!r} is a shape tensor, and optimization profile {index} must give its "
                f"{volume(shape)} values with set_shape_input."
            )
        return values
    bounds = profile._shapes.get(name, Range(shape, shape, shape))
    if -1 in bounds.best:
        raise Refusal(
            f"the input {name!r} has the dynamic shape {shape}, and optimization profile {index} lacks it. "
            "Give it a range with set_shape, and add the profile with add_optimization_profile."
        )
    if not all(fits(bound, shape) for bound in bounds):
        raise Refusal(
            f"optimization profile {index} gives {name!r} the shapes {tuple(bounds)}, "
            f"but the network's is {shape}. Only a size of -1 may vary."
        )
    return bounds


def _input_port(tensor: ITensor, profiles: Sequence[Profile]) -> Port:
    if tensor.is_shape_tensor:
        return Port(tensor.name, True, tensor.dtype, tuple(tensor.shape), is_shape_tensor=True)
    shape = common_sizes([bound for profile in profiles for bound in profile[tensor.name]])
    return Port(tensor.name, True, tensor.dtype, shape)


def _output_ports(network: INetworkDefinition, profiles: Sequence[Profile]) -> list[Port]:
    """A size is static if it is the same at the minimum, optimum and maximum of every profile."""
    corners = dict.fromkeys(
        tuple(profile[tensor.name][corner] for tensor in network._inputs)
        for profile in profiles
        for corner in range(3)
    )
    samples = [_output_shapes(network, corner) for corner in corners]
    ports = []
    for tensor, shapes in zip(network._outputs, zip(*samples, strict=True), strict=True):
        if len(set(map(len, shapes))) > 1:
            raise Refusal(f"the rank of the output {tensor.name!r} changes with the inputs' sizes.")
        ports.append(Port(tensor.name, False, tensor.dtype, common_sizes(shapes)))
    return ports


def _output_shapes(network: INetworkDefinition, corner: Sequence[Shape]) -> list[Shape]:
    shapes, values = network._input_shapes(), {}
    for tensor, sizes in zip(network._inputs, corner, strict=True):
        if tensor.is_shape_tensor:
            values[tensor._onnx_name] = sizes
        else:
            shapes[tensor._onnx_name] = sizes
    try:
        found = network._infer([tensor._onnx_name for tensor in network._outputs], shapes, values)
    except Refusal as refusal:
        raise Refusal(f"the network cannot take inputs of {', '.join(map(str, corner))}. {refusal}") from None

    results = []
    for tensor in network._outputs:
        shape = found[tensor._onnx_name].shape
        if shape is None or len(shape) > Dims.MAX_DIMS:
            raise Refusal(f"the output {tensor.name!r} needs a rank of at most 8. Declare it in the model.")
        results.append(shape)
    return results
