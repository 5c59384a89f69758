"""TensorRT 8's calls, which take a binding's index. Each profile has its own run of indices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, cast

from ._dims import Dims
from ._enums import DataType, TensorIOMode
from ._objects import ApiObject, as_handle
from ._unsupported import refuse

if TYPE_CHECKING:
    from ._context import IExecutionContext
    from ._engine import ICudaEngine


class EngineBindings(ApiObject):
    max_batch_size = 1

    @property
    def _named(self) -> ICudaEngine:
        return cast("ICudaEngine", self)

    @property
    def num_bindings(self) -> int:
        return self._named.num_io_tensors * self._named.num_optimization_profiles

    def __len__(self) -> int:
        return self._named.num_io_tensors

    def get_binding_name(self, index: int) -> str:
        profile = index // len(self)
        return self._tensor_of(index) + (f" [profile {profile}]" if profile else "")

    def get_binding_index(self, name: str) -> int:
        names = [self.get_binding_name(index) for index in range(self.num_bindings)]
        return names.index(name) if name in names else -1

    def binding_is_input(self, binding: int | str) -> bool:
        return self._named.get_tensor_mode(self._tensor_of(binding)) == TensorIOMode.INPUT

    def is_shape_binding(self, binding: int | str) -> bool:
        return self._named.is_shape_inference_io(self._tensor_of(binding))

    def get_binding_shape(self, binding: int | str) -> Dims:
        return self._named.get_tensor_shape(self._tensor_of(binding))

    def get_binding_dtype(self, binding: int | str) -> DataType:
        return self._named.get_tensor_dtype(self._tensor_of(binding))

    def get_profile_shape(self, profile_index: int, binding: int | str) -> list[Dims]:
        return self._named.get_tensor_profile_shape(self._tensor_of(binding), profile_index)

    def _tensor_of(self, binding: int | str) -> str:
        index = self.get_binding_index(binding) if isinstance(binding, str) else binding
        if not 0 <= index < self.num_bindings:
            raise IndexError(f"The engine has no binding {binding!r}.")
        return self._named[index % len(self)]


class ContextBindings(ApiObject):
    _engine: ICudaEngine

    @property
    def _named(self) -> IExecutionContext:
        return cast("IExecutionContext", self)

    def set_binding_shape(self, binding: int, shape: Iterable[int]) -> bool:
        return self._named.set_input_shape(self._engine._tensor_of(binding), shape)

    def get_binding_shape(self, binding: int) -> Dims:
        return self._named.get_tensor_shape(self._engine._tensor_of(binding))

    def execute_async_v2(
        self, bindings: Sequence[int], stream_handle: int, input_consumed: int | None = None
    ) -> bool:
        self._refuse_assumed_types()
        self._named.set_input_consumed_event(input_consumed or 0)
        return self._bind(bindings, "execute_async_v2") and self._named.execute_async_v3(stream_handle)

    def _refuse_assumed_types(self) -> None:
        """TensorRT 8 narrows int64 to int32. A script that counts on that would get nonsense."""
        for port in self._engine._plan.ports:
            if port.dtype == DataType.INT64 and port.name not in self._engine._types_asked:
                refuse(
                    f"TensorRT 8's int32 in place of the int64 tensor {port.name!r}",
                    "Take its type from get_binding_dtype, or set its dtype to int32 before building.",
                )

    def _bind(self, bindings: Sequence[int], call: str) -> bool:
        count = len(self._engine)
        if len(bindings) < count:
            return self._named._fail(call, f"the engine has {count} tensors, and {len(bindings)} were given.")
        has_all_profiles = len(bindings) == self._engine.num_bindings
        start = count * self._named.active_optimization_profile if has_all_profiles else 0
        for index in range(count):
            self._named.set_tensor_address(self._engine[index], as_handle(bindings[start + index] or 0))
        return True
