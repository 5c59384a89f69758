"""Batch normalisation."""

import numpy as np
import pytest

from tests.libs.cudnn.operands import (
    Tensor,
    assert_near,
    described,
    dnn,
    each_layout,
    each_type,
    factor,
    gradient,
    random,
    unwritten,
    wide,
)
from tests.libs.harness import Device

EPSILON = 1e-3
AXES = {"SPATIAL": (0, 2, 3), "SPATIAL_PERSISTENT": (0, 2, 3), "PER_ACTIVATION": (0,)}


def normalized(x, scale, bias, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + EPSILON) * scale + bias


class Layer:
    def __init__(self, rng, x, mode):
        self.x, self.mode, self.axes = x, f"CUDNN_BATCHNORM_{mode}", AXES[mode]
        self.factors = factor(1, x.dtype), factor(0, x.dtype)
        self.derived = dnn.ask("CreateTensorDescriptor")
        dnn.DeriveBNTensorDescriptor(self.derived, x.descriptor, self.mode)
        shape = x.values.mean(self.axes, keepdims=True).shape
        self.scale, self.bias, self.mean = (random(rng, shape, wide(x.dtype)) for _ in range(3))
        self.variance = Tensor(rng.uniform(0.5, 2, shape), wide(x.dtype))
        self.saved_mean, self.saved_inverse, self.dscale, self.dbias = (
            unwritten(shape, wide(x.dtype)) for _ in range(4)
        )
        self.y, self.dx = (unwritten(x.shape, x.dtype, x.layout) for _ in range(2))
        self.parameters = self.derived, self.scale.memory, self.bias.memory
        self.running = self.mean.memory, self.variance.memory, EPSILON
        self.saved = self.saved_mean.memory, self.saved_inverse.memory

    def train(self, handle):
        tensors = *self.x, *self.y, *self.parameters
        dnn.BatchNormalizationForwardTraining(
            handle, self.mode, *self.factors, *tensors, 0.25, *self.running, *self.saved
        )

    def assert_gradients(self, function, dy):
        x, scale, bias = self.x.values, self.scale.values, self.bias.values
        assert_near(self.dx, gradient(lambda point: function(point, scale, bias), x, dy))
        assert_near(self.dscale, gradient(lambda point: function(x, point, bias), scale, dy))
        assert_near(self.dbias, gradient(lambda point: function(x, scale, point), bias, dy))


@each_type
@pytest.mark.parametrize(
    ("mode", "layout"), [("SPATIAL", "NCHW"), ("SPATIAL", "NHWC"), ("PER_ACTIVATION", "NCHW")]
)
@pytest.mark.parametrize("recalls", [True, False])
@pytest.mark.sampled(2)
def test_training(handle, rng, recalls, mode, layout, dtype):
    x, dy = (random(rng, (5, 3, 4, 2), dtype, layout) for _ in range(2))
    layer = Layer(rng, x, mode)
    layer.train(handle)
    results = layer.derived, layer.scale.memory, layer.dscale.memory, layer.dbias.memory
    saved = layer.saved if recalls else (None, None)
    dnn.BatchNormalizationBackward(
        handle, layer.mode, *layer.factors * 2, *x, *dy, *layer.dx, *results, EPSILON, *saved
    )

    mean = x.values.mean(layer.axes, keepdims=True)
    assert_near(layer.y, normalized(x.values, layer.scale.values, layer.bias.values, layer.axes))
    assert_near(layer.saved_mean, mean)
    assert_near(layer.saved_inverse, (x.values.var(layer.axes, keepdims=True) + EPSILON) ** -0.5)
    assert_near(layer.mean, 0.75 * layer.mean.values + 0.25 * mean)
    unbiased = x.values.var(layer.axes, keepdims=True, ddof=1)
    assert_near(layer.variance, 0.75 * layer.variance.values + 0.25 * unbiased)
    layer.assert_gradients(lambda *values: normalized(*values, layer.axes), dy.values)


@each_layout
def test_a_large_batch_far_from_zero(handle, rng, layout):
    layer = Layer(rng, Tensor(300 + rng.normal(0, 1, (9, 35, 50, 47)), np.float32, layout), "SPATIAL")
    layer.train(handle)
    expected = normalized(layer.x.values, layer.scale.values, layer.bias.values, layer.axes)
    np.testing.assert_allclose(layer.y.get(), expected, atol=1e-3)


@each_layout
def test_inference(handle, rng, layout):
    layer = Layer(rng, random(rng, (2, 3, 4, 5), np.float32, layout), "SPATIAL")
    y, factors = (
        random(rng, (2, 3, 4, 5), np.float32, layout),
        (factor(2, np.float32), factor(-1, np.float32)),
    )
    dnn.BatchNormalizationForwardInference(
        handle, layer.mode, *factors, *layer.x, *y, *layer.parameters, *layer.running
    )
    centred = (layer.x.values - layer.mean.values) / np.sqrt(layer.variance.values + EPSILON)
    assert_near(y, 2 * (centred * layer.scale.values + layer.bias.values) - y.values)


@pytest.mark.full
def test_with_a_sum_and_an_activation(handle, rng):
    x, z, dy, dz = (random(rng, (3, 4, 2, 3), np.float16, "NHWC") for _ in range(4))
    layer = Layer(rng, x, "SPATIAL_PERSISTENT")
    relu = described("Activation", "SetActivationDescriptor", "CUDNN_ACTIVATION_RELU", 0, 0)
    how, shape = (handle, layer.mode, "CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION"), x.descriptor
    sizes = [
        dnn.ask(
            "GetBatchNormalizationForwardTrainingExWorkspaceSize", *how, *[shape] * 3, layer.derived, relu
        ),
        dnn.ask("GetBatchNormalizationBackwardExWorkspaceSize", *how, *[shape] * 5, layer.derived, relu),
        dnn.ask("GetBatchNormalizationTrainingExReserveSpaceSize", *how, relu, shape),
    ]
    forward, backward, reserve = ((Device(np.zeros(size + 1, np.uint8)), size) for size in sizes)
    tensors = *x, *z, *layer.y, *layer.parameters
    dnn.BatchNormalizationForwardTrainingEx(
        *how, *layer.factors, *tensors, 0.25, *layer.running, *layer.saved, relu, *forward, *reserve
    )
    tensors = *x, *layer.y, *dy, *dz, *layer.dx, *layer.parameters, layer.dscale.memory, layer.dbias.memory
    dnn.BatchNormalizationBackwardEx(
        *how, *layer.factors * 2, *tensors, EPSILON, *layer.saved, relu, *backward, *reserve
    )

    def whole(*values):
        return np.maximum(normalized(*values, layer.axes) + z.values, 0)

    expected = whole(x.values, layer.scale.values, layer.bias.values)
    assert_near(layer.y, expected)
    assert_near(dz, dy.values * (expected > 0))
    layer.assert_gradients(whole, dy.values)
