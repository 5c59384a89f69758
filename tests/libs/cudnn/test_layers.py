"""Activations, arithmetic, softmax, pooling, dropout and the spatial transformer."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates
from scipy.special import log_softmax, softmax

from tests.libs.cudnn.operands import (
    TYPES,
    Tensor,
    assert_near,
    described,
    dnn,
    each_layout,
    each_type,
    factor,
    gradient,
    ints,
    random,
    sigmoid,
    slow,
    unwritten,
)
from tests.libs.harness import Device

SHAPE = (2, 3, 5, 4)
ONE, ZERO = factor(1, np.float32), factor(0, np.float32)

ACTIVATIONS = {
    "RELU": lambda x: np.maximum(x, 0),
    "SIGMOID": sigmoid,
    "TANH": np.tanh,
    "CLIPPED_RELU": lambda x: np.clip(x, 0, 0.5),
    "ELU": lambda x: np.where(x > 0, x, 0.5 * np.expm1(x)),
    "SWISH": lambda x: x * sigmoid(1.5 * x),
}


@each_type
@pytest.mark.parametrize("name", ["RELU", *map(slow, list(ACTIVATIONS)[1:])])
def test_activations(handle, rng, name, dtype):
    how = described("Activation", "SetActivationDescriptor", f"CUDNN_ACTIVATION_{name}", 0, 0.5)
    dnn.SetActivationDescriptorSwishBeta(how, 1.5)
    x, dy, dx = (random(rng, SHAPE, dtype) for _ in range(3))
    y = unwritten(SHAPE, dtype)
    dnn.ActivationForward(handle, how, factor(1, dtype), *x, factor(0, dtype), *y)
    dnn.ActivationBackward(handle, how, factor(2, dtype), *y, *dy, *x, factor(-1, dtype), *dx)
    assert_near(y, ACTIVATIONS[name](x.values))
    assert_near(dx, 2 * gradient(ACTIVATIONS[name], x.values, dy.values) - dx.values)


@pytest.mark.parametrize(("option", "expected"), [("NOT_PROPAGATE", 0), ("PROPAGATE", np.nan)])
def test_relu_of_nan(handle, option, expected):
    how = described(
        "Activation", "SetActivationDescriptor", "CUDNN_ACTIVATION_RELU", f"CUDNN_{option}_NAN", 0
    )
    x = unwritten(SHAPE, np.float32)
    dnn.ActivationForward(handle, how, ONE, *x, ZERO, *x)
    assert_near(x, np.full(SHAPE, expected, float))


def test_copies_sums_and_fills(handle, rng):
    x, bias = random(rng, SHAPE, np.float32), random(rng, (1, 3, 1, 1), np.float32)
    y = unwritten(SHAPE, np.float32, "NHWC")
    dnn.TransformTensor(handle, factor(2, np.float32), *x, ZERO, *y)
    dnn.AddTensor(handle, factor(3, np.float32), *bias, ONE, *y)
    dnn.ScaleTensor(handle, *y, factor(-1, np.float32))
    assert_near(y, -2 * x.values - 3 * bias.values)
    dnn.SetTensor(handle, *y, factor(7, np.float32))
    assert_near(y, np.full(SHAPE, 7.0))


OPERATIONS = {
    "ADD": np.add,
    "MUL": np.multiply,
    "MIN": np.minimum,
    "MAX": np.maximum,
    "SQRT": lambda a, _: np.sqrt(a),
    "NOT": lambda a, _: 1 - a,
}


@pytest.mark.full
@pytest.mark.parametrize("name", OPERATIONS)
def test_arithmetic(handle, rng, name):
    how = described("OpTensor", "SetOpTensorDescriptor", f"CUDNN_OP_TENSOR_{name}", "CUDNN_DATA_FLOAT", 0)
    a = Tensor(rng.uniform(0, 1, SHAPE), np.float32)
    b, c = random(rng, (1, 3, 1, 4), np.float32), random(rng, SHAPE, np.float32)
    dnn.OpTensor(
        handle, how, factor(2, np.float32), *a, factor(3, np.float32), *b, factor(-1, np.float32), *c
    )
    assert_near(c, OPERATIONS[name](2 * a.values, 3 * b.values) - c.values)


@each_type
@each_layout
@pytest.mark.parametrize(("mode", "axes"), [("CHANNEL", 1), ("INSTANCE", (1, 2, 3))])
@pytest.mark.parametrize(("algorithm", "function"), [("ACCURATE", softmax), ("LOG", log_softmax)])
def test_softmax(handle, rng, algorithm, function, mode, axes, layout, dtype):
    shape = (3, 37, 2, 1)
    x, dy = Tensor(100 + rng.uniform(-2, 2, shape), dtype, layout), random(rng, shape, dtype, layout)
    y, dx = unwritten(shape, dtype, layout), unwritten(shape, dtype, layout)
    how = f"CUDNN_SOFTMAX_{algorithm}", f"CUDNN_SOFTMAX_MODE_{mode}"
    dnn.SoftmaxForward(handle, *how, factor(1, dtype), *x, factor(0, dtype), *y)
    dnn.SoftmaxBackward(handle, *how, factor(1, dtype), *y, *dy, factor(0, dtype), *dx)
    assert_near(y, function(x.values, axes))
    assert_near(dx, gradient(lambda point: function(point, axes), x.values, dy.values))


def pooled(x, mode, window, pad, stride):
    filler = 0 if "INCLUDE" in mode else np.nan
    padded = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in pad)], constant_values=filler)
    windows = sliding_window_view(padded, window, range(2, x.ndim))
    taken = windows[(slice(None), slice(None), *(slice(None, None, step) for step in stride))]
    return (np.nanmax if "MAX" in mode else np.nanmean)(taken, tuple(range(-len(window), 0)))


def pool(handle, mode, x, dy, window, pad, stride):
    settings = f"CUDNN_POOLING_{mode}", 0, len(window), ints(*window), ints(*pad), ints(*stride)
    how, sizes = described("Pooling", "SetPoolingNdDescriptor", *settings), ints(*x.shape)
    dnn.GetPoolingNdForwardOutputDim(how, x.descriptor, len(sizes), sizes)
    y, dx = unwritten(tuple(sizes), x.dtype, x.layout), unwritten(x.shape, x.dtype, x.layout)
    one, zero = factor(1, x.dtype), factor(0, x.dtype)
    dnn.PoolingForward(handle, how, one, *x, zero, *y)
    dnn.PoolingBackward(handle, how, one, *y, *dy, *x, zero, *dx)
    return y, dx


@each_type
@each_layout
@pytest.mark.parametrize("mode", ["MAX", "AVERAGE_COUNT_INCLUDE_PADDING", "AVERAGE_COUNT_EXCLUDE_PADDING"])
@pytest.mark.parametrize("sliding", [((3, 2), (1, 1), (2, 1)), ((2, 3, 2), (1, 0, 0), (1, 2, 3))])
def test_pooling(handle, rng, sliding, mode, layout, dtype):
    shape = (2, 3, 4, 5, 4)[: 2 + len(sliding[0])]
    x = Tensor(rng.permutation(np.prod(shape)).reshape(shape) / 256 - 1, dtype, layout)
    expected = pooled(x.values, mode, *sliding)
    dy = random(rng, expected.shape, dtype, layout)
    y, dx = pool(handle, mode, x, dy, *sliding)
    assert_near(y, expected)
    assert_near(dx, gradient(lambda point: pooled(point, mode, *sliding), x.values, dy.values))


def test_the_first_of_equal_maxima_gets_the_gradient(handle):
    x, dy = Tensor([[[[0, 2], [2, 2]]]], np.float32), Tensor([[[[5]]]], np.float32)
    _, dx = pool(handle, "MAX", x, dy, (2, 2), (0, 0), (2, 2))
    assert dx.get().tolist() == [[[[0, 5], [0, 0]]]]


def test_dropout_draws_fresh_masks_and_goes_back_through_the_last(handle):
    size = dnn.ask("DropoutGetStatesSize", handle)
    state = Device(np.zeros(size, np.uint8))
    how = described("Dropout", "SetDropoutDescriptor", handle, 0.25, state, size, 7)
    restored = described("Dropout", "RestoreDropoutDescriptor", handle, 0.25, state, size, 0)
    x, first, second, dx, again = (Tensor(np.full((4, 8, 16, 16), 3), np.float32) for _ in range(5))
    room = dnn.ask("DropoutGetReserveSpaceSize", x.descriptor)
    mask = Device(np.zeros(room, np.uint8)), room
    dnn.DropoutForward(handle, how, *x, *first, *mask)
    dnn.DropoutForward(handle, restored, *x, *second, *mask)
    dnn.DropoutBackward(handle, restored, *x, *dx, *mask)
    dnn.SetDropoutDescriptor(how, handle, 0.25, state, size, 7)
    dnn.DropoutForward(handle, how, *x, *again, *mask)
    assert set(first.get().round(5).flat) == {0, 4} and abs(np.mean(first.get() == 0) - 0.25) < 0.02
    assert abs(np.mean((first.get() == 0) & (second.get() == 0)) - 0.25**2) < 0.02
    assert (dx.get() == second.get()).all() and (again.get() == first.get()).all()


def sampled(x, grid):
    pixels = (np.moveaxis(grid[..., ::-1], -1, 1) + 1) / 2 * (np.array(x.shape[2:]) - 1)[:, None, None]
    return np.array(
        [
            [map_coordinates(plane, points, order=1, mode="grid-constant") for plane in image]
            for image, points in zip(x, pixels, strict=True)
        ]
    )


@pytest.mark.parametrize("dtype", [np.float32, slow(np.float64)])
def test_the_spatial_transformer(handle, rng, dtype):
    shape, one, zero = (2, 3, 3, 6), factor(1, dtype), factor(0, dtype)
    how = described(
        "SpatialTransformer", "SetSpatialTransformerNdDescriptor", 0, TYPES[np.dtype(dtype)], 4, ints(*shape)
    )
    theta, x, dy = random(rng, (2, 2, 3), dtype), random(rng, SHAPE, dtype), random(rng, shape, dtype)
    grid, dgrid, dtheta, y, dx = (
        unwritten(each, dtype) for each in ((2, 3, 6, 2),) * 2 + (theta.shape, shape, SHAPE)
    )
    dnn.SpatialTfGridGeneratorForward(handle, how, theta.memory, grid.memory)
    dnn.SpatialTfSamplerForward(handle, how, one, *x, grid.memory, zero, *y)
    dnn.SpatialTfSamplerBackward(handle, how, one, *x, zero, *dx, one, *dy, grid.memory, zero, dgrid.memory)
    dnn.SpatialTfGridGeneratorBackward(handle, how, dgrid.memory, dtheta.memory)

    base = np.stack([*np.meshgrid(np.linspace(-1, 1, 6), np.linspace(-1, 1, 3)), np.ones((3, 6))], -1)

    def grid_of(maps):
        return np.einsum("hwk,nik->nhwi", base, maps)

    points = grid_of(theta.values)
    assert_near(grid, points)
    assert_near(y, sampled(x.values, points))
    assert_near(dx, gradient(lambda image: sampled(image, points), x.values, dy.values))
    assert_near(dtheta, gradient(lambda maps: sampled(x.values, grid_of(maps)), theta.values, dy.values))
