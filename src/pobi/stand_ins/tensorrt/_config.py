"""Build settings. Most steer TensorRT's search for kernels, and are only kept for reading back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._dims import Dims, as_shape
from ._enums import (
    BuilderFlag,
    DeviceType,
    EngineCapability,
    HardwareCompatibilityLevel,
    MemoryPoolType,
    PreviewFeature,
    ProfilingVerbosity,
    TacticSource,
)
from ._objects import ApiObject, Flags, IHostMemory
from ._plan import Range
from ._unsupported import refuse

_NO_LIMIT = 1 << 62


class IOptimizationProfile(ApiObject):
    extra_memory_target = 1.0

    def __init__(self) -> None:
        self._shapes: dict[str, Range] = {}
        self._values: dict[str, Range] = {}

    def set_shape(self, input: str, min: Iterable[int], opt: Iterable[int], max: Iterable[int]) -> None:
        bounds = Range(as_shape(min), as_shape(opt), as_shape(max))
        if any(size < 0 for size in bounds.least):
            raise InconsistentRangeError(f"The profile of {input!r} has a negative size: {bounds.least}.")
        self._shapes[input] = _ordered(input, bounds)

    def set_shape_input(self, input: str, min: Iterable[int], opt: Iterable[int], max: Iterable[int]) -> None:
        self._values[input] = _ordered(input, Range(*(tuple(map(int, values)) for values in (min, opt, max))))

    def get_shape(self, input: str) -> list[Dims]:
        return [Dims(shape) for shape in self._shapes.get(input, ())]

    def get_shape_input(self, input: str) -> list[list[int]]:
        return [list(values) for values in self._values.get(input, ())]


class InconsistentRangeError(ValueError, RuntimeError):
    """TensorRT documents the first of these, and raises the second."""


def _ordered(name: str, bounds: Range) -> Range:
    if not bounds.holds(bounds.best):
        raise InconsistentRangeError(
            f"The profile of {name!r} needs min <= opt <= max, all of one length, and has {tuple(bounds)}."
        )
    return bounds


class ITimingCache(ApiObject):
    """No kernel is timed. The bytes are handed back as they came, so that a script that saves its cache
    does not overwrite one that NVIDIA's TensorRT made."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def serialize(self) -> IHostMemory:
        return IHostMemory(self._data)

    def combine(self, input_cache: ITimingCache, ignore_mismatch: bool) -> bool:
        self._data = self._data or input_cache._data
        return True

    def reset(self) -> bool:
        self._data = b""
        return True


class IProgressMonitor:
    def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
        pass

    def step_complete(self, phase_name: str, step: int) -> bool:
        return True

    def phase_finish(self, phase_name: str) -> None:
        pass


class IBuilderConfig(Flags):
    flags = 1 << BuilderFlag.TF32
    avg_timing_iterations = 1
    builder_optimization_level = 3
    default_device_type = DeviceType.GPU
    DLA_core = -1
    engine_capability = EngineCapability.STANDARD
    hardware_compatibility_level = HardwareCompatibilityLevel.NONE
    int8_calibrator = None  # none can be made
    max_aux_streams = -1
    max_num_tactics = -1
    max_workspace_size = 0  # TensorRT 8
    profile_stream = 0
    profiling_verbosity = ProfilingVerbosity.LAYER_NAMES_ONLY
    progress_monitor: IProgressMonitor | None = None

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        vars(self).clear()
        self._profiles: list[IOptimizationProfile] = []
        self._pool_limits: dict[MemoryPoolType, int] = {}
        self._previews: dict[PreviewFeature, bool] = {}
        self._tactics = 1 << TacticSource.EDGE_MASK_CONVOLUTIONS | 1 << TacticSource.JIT_CONVOLUTIONS
        self._timing_cache: ITimingCache | None = None

    @property
    def num_optimization_profiles(self) -> int:
        return len(self._profiles)

    def add_optimization_profile(self, profile: IOptimizationProfile) -> int:
        self._profiles.append(profile)
        return len(self._profiles) - 1

    def set_memory_pool_limit(self, pool: MemoryPoolType, pool_size: int) -> None:
        self._pool_limits[pool] = pool_size

    def get_memory_pool_limit(self, pool: MemoryPoolType) -> int:
        return self._pool_limits.get(pool, _NO_LIMIT)

    def set_preview_feature(self, feature: PreviewFeature, enable: bool) -> None:
        self._previews[feature] = enable

    def get_preview_feature(self, feature: PreviewFeature) -> bool:
        return self._previews.get(feature, False)

    def set_tactic_sources(self, tactic_sources: int) -> bool:
        self._tactics = tactic_sources
        return True

    def get_tactic_sources(self) -> int:
        return self._tactics

    def create_timing_cache(self, serialized_timing_cache: Any) -> ITimingCache:
        return ITimingCache(bytes(memoryview(serialized_timing_cache)))

    def set_timing_cache(self, cache: ITimingCache, ignore_mismatch: bool) -> bool:
        self._timing_cache = cache
        return True

    def get_timing_cache(self) -> ITimingCache | None:
        return self._timing_cache

    def _refuse_other_engines(self) -> None:
        """These settings ask for another kind of engine, and so cannot be passed over."""
        for flag in (BuilderFlag.STRIP_PLAN, BuilderFlag.SAFETY_SCOPE):
            if self.get_flag(flag):
                refuse(str(flag), "Build without it.")
        if self.engine_capability != EngineCapability.STANDARD:
            refuse(str(self.engine_capability), "Build a standard engine.")
        if self.default_device_type == DeviceType.DLA and not self.get_flag(BuilderFlag.GPU_FALLBACK):
            refuse("DLA", "Set BuilderFlag.GPU_FALLBACK, or use DeviceType.GPU.")
