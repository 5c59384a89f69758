"""Descriptors give back what they were given, and the library says what it is."""

import numpy as np
import pytest

from tests.libs.cudnn.operands import described, dnn, ints
from tests.libs.harness import Device

FLOAT, HALF, NHWC = 0, 2, 1


def answers(name, *arguments):
    """A list stands for a result of as many ints, and a type for one result of that type."""
    rooms = {
        place: np.zeros(1, each) if isinstance(each, type) else ints(*each)
        for place, each in enumerate(arguments)
        if isinstance(each, list | type)
    }
    dnn[name](*(rooms.get(place, each) for place, each in enumerate(arguments)))
    return [value for room in rooms.values() for value in room.tolist()]


def integers(count):
    return [[0]] * count


def test_versions_and_errors():
    major, minor, patch = (dnn.ask("GetProperty", part) for part in range(3))
    assert major == 9 and dnn.result("GetVersion") == 10000 * major + 100 * minor + patch
    assert dnn.result("GetCudartVersion") >= 12000 and dnn.result("GetMaxDeviceVersion") >= 1200
    assert dnn.result("GetErrorString", 2000) == b"CUDNN_STATUS_BAD_PARAM"
    for part in ("Graph", "Ops", "Cnn", "Adv"):
        dnn[f"{part}VersionCheck"]()


@pytest.mark.parametrize(
    ("kind", "form", "values"),
    [
        ("Tensor", "Tensor4dDescriptor", (HALF, 2, 3, 4, 5, 120, 40, 10, 2)),
        ("Filter", "Filter4dDescriptor", (HALF, NHWC, 2, 3, 4, 5)),
        ("Convolution", "Convolution2dDescriptor", (1, 2, 3, 4, 5, 6, 1, FLOAT)),
        ("Pooling", "Pooling2dDescriptor", (2, 1, 3, 4, 1, 2, 5, 6)),
        ("OpTensor", "OpTensorDescriptor", (3, FLOAT, 1)),
        ("CTCLoss", "CTCLossDescriptor", (FLOAT,)),
        ("CTCLoss", "CTCLossDescriptorEx", (FLOAT, 1, 1)),
        ("CTCLoss", "CTCLossDescriptor_v8", (FLOAT, 1, 1, 30)),
        ("CTCLoss", "CTCLossDescriptor_v9", (FLOAT, 1, 1, 30)),
    ],
)
def test_plain_settings(kind, form, values):
    descriptor = described(kind, f"Set{form}" + "Ex" * (kind == "Tensor"), *values)
    assert answers(f"Get{form}", descriptor, *integers(len(values))) == list(values)
    dnn[f"Destroy{kind}Descriptor"](descriptor)


def test_shapes():
    x = described("Tensor", "SetTensor4dDescriptor", NHWC, HALF, 2, 6, 9, 8)
    same = described("Tensor", "SetTensorNdDescriptorEx", NHWC, HALF, 4, ints(2, 6, 9, 8))
    for each in (x, same):
        assert answers("GetTensorNdDescriptor", each, 4, [0], [0], [0] * 4, [0] * 4) == [
            HALF,
            4,
            2,
            6,
            9,
            8,
            432,
            1,
            48,
            6,
        ]
    w = described("Filter", "SetFilter4dDescriptor", HALF, NHWC, 4, 3, 3, 2)
    assert answers("GetFilterNdDescriptor", w, 4, *integers(3), [0] * 4) == [HALF, NHWC, 4, 4, 3, 3, 2]
    assert (dnn.ask("GetTensorSizeInBytes", x), dnn.ask("GetFilterSizeInBytes", w)) == (1728, 144)

    sliding = described("Convolution", "SetConvolution2dDescriptor", 1, 0, 2, 1, 1, 3, 1, FLOAT)
    dnn.SetConvolutionGroupCount(sliding, 2)
    dnn.SetConvolutionMathType(sliding, 1)
    assert (dnn.ask("GetConvolutionGroupCount", sliding), dnn.ask("GetConvolutionMathType", sliding)) == (
        2,
        1,
    )
    settings = answers("GetConvolutionNdDescriptor", sliding, 2, [0], *[[0, 0]] * 3, [0], [0])
    assert settings == [2, 1, 0, 2, 1, 1, 3, 1, FLOAT]
    assert answers("GetConvolution2dForwardOutputDim", sliding, x, w, *integers(4)) == [2, 4, 5, 5]
    assert answers("GetConvolutionNdForwardOutputDim", sliding, x, w, 4, [0] * 4) == [2, 4, 5, 5]

    pooling = described("Pooling", "SetPooling2dDescriptor", 0, 1, 3, 2, 1, 0, 2, 3)
    assert answers("GetPoolingNdDescriptor", pooling, 2, *integers(3), *[[0, 0]] * 3) == [
        0,
        1,
        2,
        3,
        2,
        1,
        0,
        2,
        3,
    ]
    assert answers("GetPooling2dForwardOutputDim", pooling, x, *integers(4)) == [2, 6, 5, 3]


def test_activations():
    how = described("Activation", "SetActivationDescriptor", 4, 1, 0.5)
    dnn.SetActivationDescriptorSwishBeta(how, 2.5)
    assert answers("GetActivationDescriptor", how, [0], [0], np.float64) == [4, 1, 0.5]
    assert dnn.ask("GetActivationDescriptorSwishBeta", how) == 2.5
    dnn.DestroyActivationDescriptor(how)
    dnn.DestroySpatialTransformerDescriptor(dnn.ask("CreateSpatialTransformerDescriptor"))


def test_recurrent_networks(handle):
    size = dnn.ask("DropoutGetStatesSize", handle)
    state = Device(np.zeros(size, np.uint8))
    dropout = described("Dropout", "SetDropoutDescriptor", handle, 0.5, state, size, 7)
    assert answers("GetDropoutDescriptor", dropout, handle, np.float32, np.uint64, np.uint64) == [
        0.5,
        state.address,
        7,
    ]

    settings = [0, 2, 2, 1, 0, FLOAT, FLOAT, 0, 5, 6, 4, 2, dropout, 1]
    network = described("RNN", "SetRNNDescriptor_v8", *settings)
    assert answers("GetRNNDescriptor_v8", network, *integers(12), np.uint64, [0]) == settings
    dnn.RNNSetClip_v8(network, 1, 1, -1, 2)
    assert answers("RNNGetClip_v9", network, [0], np.float64, np.float64) == [1, -1, 2]
    dnn.RNNSetClip_v9(network, 1, -3, 4)
    assert answers("RNNGetClip_v8", network, [0], None, np.float64, np.float64) == [1, -3, 4]

    batch = described(
        "RNNData", "SetRNNDataDescriptor", FLOAT, 2, 4, 2, 5, ints(3, 4), np.array([8], np.float32)
    )
    assert answers("GetRNNDataDescriptor", batch, *integers(5), 2, [0, 0], np.float32) == [
        FLOAT,
        2,
        4,
        2,
        5,
        3,
        4,
        8,
    ]
    for kind, descriptor in [("RNN", network), ("RNNData", batch), ("Dropout", dropout)]:
        dnn[f"Destroy{kind}Descriptor"](descriptor)


def test_bad_shapes_are_refused():
    tensor = dnn.ask("CreateTensorDescriptor")
    assert dnn.status("SetTensor4dDescriptor", tensor, 0, FLOAT, 2, 0, 3, 3).startswith("BAD_PARAM")
    assert dnn.status("SetTensor4dDescriptor", tensor, 0, FLOAT, *[1 << 10] * 4).startswith("NOT_SUPPORTED")
    assert dnn.status("SetTensorNdDescriptor", tensor, FLOAT, 9, ints(*[1] * 9), ints(*[1] * 9)) != "SUCCESS"
