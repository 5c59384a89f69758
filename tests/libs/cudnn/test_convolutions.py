"""The legacy API's convolutions."""

import numpy as np
import pytest

from tests.libs.cudnn.convolutions import Case
from tests.libs.cudnn.operands import (
    Filter,
    assert_near,
    described,
    dnn,
    each_layout,
    factor,
    random,
    slow,
    unwritten,
)
from tests.libs.harness import BFLOAT16, Device, Stream

CASES = {
    "plain": Case((2, 9, 7, 6), (10, 9, 3, 3), pad=(1, 1)),
    "several tiles and chunks": Case((3, 8, 33, 31), (70, 8, 3, 3), pad=(1, 1), stride=(1, 1)),
    "strided and dilated": Case((2, 3, 14, 15), (8, 3, 3, 2), pad=(2, 3), stride=(2, 3), dilation=(2, 2)),
    "a stride past the filter": Case((1, 8, 9, 8), (4, 8, 1, 2), stride=(3, 3)),
    "grouped and flipped": Case((2, 6, 6, 7), (24, 2, 2, 3), pad=(1, 0), stride=(2, 1), flips=True),
    "depthwise": Case((2, 5, 8, 8), (10, 1, 3, 3), pad=(1, 1), stride=(2, 2)),
    "volume": Case((2, 4, 4, 5, 6), (8, 4, 2, 3, 3), (1, 1, 0), (2, 1, 2), (1, 2, 1)),
}
PLAIN = CASES["plain"]


def best_algorithm(handle, name, *descriptors):
    """Its number, and the arguments that give it a workspace."""
    results = np.zeros((dnn.ask(f"GetConvolution{name}AlgorithmMaxCount", handle), 12), np.int32)
    count = dnn.ask(f"GetConvolution{name}Algorithm_v7", handle, *descriptors, len(results), ..., results)
    algorithm = min(row[0] for row in results[:count] if row[1] == 0)
    size = dnn.ask(f"GetConvolution{name}WorkspaceSize", handle, *descriptors, algorithm)
    return algorithm, Device(np.zeros(size + 1, np.uint8)), size


def convolve(handle, name, sliding, first, second, result, alpha=1, beta=0):
    algorithm = best_algorithm(handle, name, first.descriptor, second.descriptor, sliding, result.descriptor)
    alpha, beta = factor(alpha, result.dtype), factor(beta, result.dtype)
    dnn[f"Convolution{name}"](handle, alpha, *first, *second, sliding, *algorithm, beta, *result)


def check(handle, rng, case, dtype, layout, blends):
    x, dy = random(rng, case.x, dtype, layout), random(rng, case.y, dtype, layout)
    w, sliding = random(rng, case.w, dtype, layout, Filter), case.descriptor(dtype)
    directions = [("Forward", x, w, dy), ("BackwardData", w, dy, x), ("BackwardFilter", x, dy, w)]
    expected = case.results(x.values, w.values, dy.values)
    for (name, first, second, like), sums in zip(directions, expected, strict=True):
        shape = like.shape, dtype, layout, type(like)
        result = random(rng, *shape) if blends else unwritten(*shape)
        convolve(handle, name, sliding, first, second, result, *((0.5, -2) if blends else ()))
        assert_near(result, 0.5 * sums - 2 * result.values if blends else sums)


@each_layout
@pytest.mark.parametrize("name", CASES)
def test_every_direction(handle, rng, name, layout):
    check(handle, rng, CASES[name], np.float32, layout, blends=False)


@each_layout
@pytest.mark.parametrize("dtype", [np.float32, np.float16, slow(np.float64), slow(BFLOAT16)])
def test_types_and_blending(handle, rng, dtype, layout):
    check(handle, rng, CASES["strided and dilated"], dtype, layout, blends=True)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(40))
def test_random_shapes(handle, seed):
    rng = np.random.default_rng(seed)
    groups, images, inputs, outputs = rng.integers(1, (4, 4, 12, 12)).tolist()
    taps, pad, stride, dilation, spare = rng.integers([[1], [0], [1], [1], [0]], 5, (5, 2)).tolist()
    sizes = [
        max(d * (t - 1) + 1 - 2 * p, 1) + 3 * s for t, p, d, s in zip(taps, pad, dilation, spare, strict=True)
    ]
    shapes = (images, groups * inputs, *sizes), (groups * outputs, inputs, *taps)
    case = Case(*shapes, pad, stride, dilation, flips=seed % 3 == 0)
    check(handle, rng, case, np.float32, ("NCHW", "NHWC")[seed % 2], blends=seed % 5 == 0)


def test_bias_and_activation_in_one_call(handle, rng):
    x, w = random(rng, PLAIN.x, np.float32), random(rng, PLAIN.w, np.float32, kind=Filter)
    y, bias = random(rng, PLAIN.y, np.float32), random(rng, (1, PLAIN.y[1], 1, 1), np.float32)
    sliding = PLAIN.descriptor(np.float32)
    size = dnn.ask(
        "GetConvolutionForwardWorkspaceSize", handle, x.descriptor, w.descriptor, sliding, y.descriptor, 1
    )
    relu = described("Activation", "SetActivationDescriptor", "CUDNN_ACTIVATION_RELU", 0, 0)
    alpha, beta, space = factor(2, np.float32), factor(3, np.float32), Device(np.zeros(size + 1, np.uint8))
    dnn.ConvolutionBiasActivationForward(
        handle, alpha, *x, *w, sliding, 1, space, size, beta, *y, *bias, relu, *y
    )
    sums = PLAIN.results(x.values, w.values, y.values)[0]
    assert_near(y, np.maximum(2 * sums + 3 * y.values + bias.values, 0))


@each_layout
def test_the_gradient_of_the_bias(handle, rng, layout):
    dy, db = random(rng, (3, 37, 40, 30), np.float32, layout), random(rng, (1, 37, 1, 1), np.float32)
    dnn.ConvolutionBackwardBias(handle, factor(2, np.float32), *dy, factor(1, np.float32), *db)
    assert_near(db, 2 * dy.values.sum((0, 2, 3), keepdims=True) + db.values)


def test_a_graph_captures_it(handle, rng):
    x, w = random(rng, PLAIN.x, np.float32), random(rng, PLAIN.w, np.float32, kind=Filter)
    y, sliding, stream = random(rng, PLAIN.y, np.float32), PLAIN.descriptor(np.float32), Stream()
    algorithm = best_algorithm(handle, "Forward", x.descriptor, w.descriptor, sliding, y.descriptor)
    one = factor(1, np.float32)
    dnn.SetStream(handle, stream)
    assert dnn.ask("GetStream", handle) == stream.address
    replay = stream.capture(lambda: dnn.ConvolutionForward(handle, one, *x, *w, sliding, *algorithm, one, *y))
    replay()
    replay()
    assert_near(y, y.values + 2 * PLAIN.results(x.values, w.values, y.values)[0])


def test_finding_gives_an_algorithm_that_works(handle, rng):
    x, y = random(rng, PLAIN.x, np.float32), random(rng, PLAIN.y, np.float32)
    w, sliding = random(rng, PLAIN.w, np.float32, kind=Filter), PLAIN.descriptor(np.float32)
    space = Device(np.zeros(1 << 20, np.uint8)), 1 << 20
    for name, a, b, c in [("Forward", x, w, y), ("BackwardData", w, y, x), ("BackwardFilter", x, y, w)]:
        first, second = np.full((2, 1, 12), -1, np.int32)
        descriptors = a.descriptor, b.descriptor, sliding, c.descriptor
        assert dnn.ask(f"FindConvolution{name}Algorithm", handle, *descriptors, 1, ..., first) == 1
        assert (
            dnn.ask(f"FindConvolution{name}AlgorithmEx", handle, *a, *b, sliding, *c, 1, ..., second, *space)
            == 1
        )
        assert first[0, 1] == second[0, 1] == 0


def test_shapes_that_disagree_are_refused(handle, rng):
    x, w = random(rng, PLAIN.x, np.float32), random(rng, PLAIN.w, np.float32, kind=Filter)
    one, sliding = factor(1, np.float32), PLAIN.descriptor(np.float32)

    def status(x, y):
        return dnn.status("ConvolutionForward", handle, one, *x, *w, sliding, 0, None, 0, one, *y)

    assert status(x, random(rng, (2, 11, 7, 6), np.float32)).startswith("BAD_PARAM")
    assert status(random(rng, (2, 18, 7, 6), np.float32), random(rng, PLAIN.y, np.float32)).startswith(
        "BAD_PARAM"
    )
    assert status((x.descriptor, None), random(rng, PLAIN.y, np.float32)).startswith("BAD_PARAM")
