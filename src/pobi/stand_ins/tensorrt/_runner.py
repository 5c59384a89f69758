"""An engine's model on ONNX Runtime: its outputs' shapes, and their values. Contexts and threads share it."""

from collections.abc import Mapping
from typing import Any

import onnx
from numpy.typing import NDArray

from ._dims import Shape
from ._logger import ILogger
from ._plan import Plan
from ._sessions import explain, running_session
from ._shapes import Skeleton, fill_in

# For each input in order, its shape or, for a shape tensor, its values.
Sizes = tuple[Shape, ...]

_REMEMBERED_SIZES = 4096


class Runner:
    def __init__(self, plan: Plan, logger: ILogger) -> None:
        self.inputs = [port for port in plan.ports if port.is_input]
        self.outputs = [port for port in plan.ports if not port.is_input]
        self._session = running_session(plan.model, logger)
        model = onnx.ModelProto.FromString(plan.model)
        self.num_layers = len(model.graph.node) - len(plan.ports)  # the builder adds one for each port
        self._skeleton = Skeleton(model)
        self._remembered: dict[Sizes, dict[str, Shape]] = {}

    def output_shapes(self, sizes: Sizes) -> dict[str, Shape]:
        """A size that depends on the inputs' values is -1."""
        shapes = self._remembered.get(sizes)
        if shapes is None:
            if len(self._remembered) >= _REMEMBERED_SIZES:
                self._remembered.clear()
            shapes = self._remembered[sizes] = self._infer(sizes)
        return shapes

    def promised_shapes(self, sizes: Sizes) -> dict[str, Shape]:
        """What the program can have been told, and so has made room for."""
        return self._remembered.get(sizes) or {port.name: port.shape for port in self.outputs}

    def _infer(self, sizes: Sizes) -> dict[str, Shape]:
        shapes, values = {}, {}
        for port, given in zip(self.inputs, sizes, strict=True):
            shapes[port.name] = port.shape if port.is_shape_tensor else given
            if port.is_shape_tensor:
                values[port.name] = given
        found = self._skeleton.infer([port.name for port in self.outputs], shapes, values)
        return {port.name: fill_in(found[port.name].shape, port.shape) or () for port in self.outputs}

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        try:
            return list(self._session.run([port.name for port in self.outputs], inputs))
        except Exception as error:  # its exceptions have no base class of their own
            raise RuntimeError(f"pobi's TensorRT cannot run the engine. {explain(error)}") from None
