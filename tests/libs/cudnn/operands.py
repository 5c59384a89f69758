"""cuDNN's tensors and descriptors, and gradients by finite differences to compare with."""

import numpy as np
import pytest

from tests.libs.harness import BFLOAT16, Device, Library, stored_as, widened

dnn = Library("cudnn")

TYPES = {
    np.dtype(np.float32): "CUDNN_DATA_FLOAT",
    np.dtype(np.float64): "CUDNN_DATA_DOUBLE",
    np.dtype(np.float16): "CUDNN_DATA_HALF",
    BFLOAT16: "CUDNN_DATA_BFLOAT16",
}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


each_type = pytest.mark.parametrize("dtype", [np.float32, slow(np.float64), slow(np.float16)])
each_layout = pytest.mark.parametrize("layout", ["NCHW", "NHWC"])


def ints(*numbers):
    return np.array(numbers, np.int32)


def wide(dtype):
    return np.float64 if np.dtype(dtype) == np.float64 else np.float32


def factor(value, dtype):
    return np.array([value], wide(dtype))


def described(kind, setter, *arguments):
    descriptor = dnn.ask(f"Create{kind}Descriptor")
    dnn[setter](descriptor, *arguments)
    return descriptor


class Tensor:
    """`*tensor` gives its descriptor and its memory. `values` are what it held at first, as float64."""

    def __init__(self, values, dtype, layout="NCHW"):
        stored = stored_as(values, dtype)
        self.values, self.dtype, self.layout = widened(stored), np.dtype(dtype), layout
        self.shape, rank = stored.shape, stored.ndim
        self._axes = [0, *range(2, rank), 1] if layout == "NHWC" else list(range(rank))
        self.memory = Device(np.ascontiguousarray(stored.transpose(self._axes)))
        sizes = [self.shape[axis] for axis in self._axes]
        self.steps = [int(np.prod(sizes[self._axes.index(axis) + 1 :])) for axis in range(rank)]
        self.descriptor = self._describe()

    def _describe(self):
        shape = len(self.shape), ints(*self.shape), ints(*self.steps)
        return described("Tensor", "SetTensorNdDescriptor", TYPES[self.dtype], *shape)

    def __iter__(self):
        return iter((self.descriptor, self.memory))

    def get(self):
        return widened(self.memory.get().transpose(np.argsort(self._axes)))


class Filter(Tensor):
    def _describe(self):
        shape = f"CUDNN_TENSOR_{self.layout}", len(self.shape), ints(*self.shape)
        return described("Filter", "SetFilterNdDescriptor", TYPES[self.dtype], *shape)


def random(rng, shape, dtype, layout="NCHW", kind=Tensor):
    return kind(rng.uniform(-1, 1, shape), dtype, layout)


def unwritten(shape, dtype, layout="NCHW", kind=Tensor):
    """With beta zero, a result must not be read."""
    return kind(np.full(shape, np.nan), dtype, layout)


def gradient(function, point, weights, step=1e-6):
    """Of the weighted sum of the function's results."""
    result = np.zeros(point.shape)
    for place in np.ndindex(point.shape):
        change = np.zeros(point.shape)
        change[place] = step
        result[place] = np.sum((function(point + change) - function(point - change)) * weights) / (2 * step)
    return result


def assert_near(tensor, expected):
    """Loose enough for finite differences, and for a few roundings in the tensor's type."""
    tolerance = {2: 3e-2 if tensor.dtype == BFLOAT16 else 4e-3, 4: 2e-5, 8: 1e-7}[tensor.dtype.itemsize]
    assert tensor.shape == expected.shape
    scale = max(np.abs(expected[np.isfinite(expected)]).max(initial=0), 1)
    np.testing.assert_allclose(tensor.get(), expected, rtol=0, atol=tolerance * scale)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))
