"""The CTC loss, against a sum over every path."""

import itertools

import numpy as np
import pytest
from scipy.special import softmax

from tests.libs.cudnn.operands import Tensor, assert_near, described, dnn, gradient, ints, unwritten
from tests.libs.harness import Device

TIMES, CLASSES = 4, 3
LABELS, INPUT_LENGTHS = [(1, 1), (2, 1, 2), (), (2,)], (4, 4, 4, 3)


def losses(probabilities):
    def spells(path, labels):
        return tuple(label for label, _ in itertools.groupby(path) if label) == labels

    def likelihood(sample):
        paths = itertools.product(range(CLASSES), repeat=INPUT_LENGTHS[sample])
        fitting = [path for path in paths if spells(path, LABELS[sample])]
        return sum(probabilities[range(len(path)), sample, path].prod() for path in fitting)

    return -np.log([likelihood(sample) for sample in range(len(LABELS))])


def run(handle, normalization, x, labels, on_device):
    settings = "CUDNN_DATA_FLOAT", f"CUDNN_LOSS_NORMALIZATION_{normalization}", 0, 8
    how = described("CTCLoss", "SetCTCLossDescriptor_v9", *settings)
    costs, dx = unwritten((1, 1, len(labels)), np.float32), Tensor(np.zeros(x.shape), np.float32)
    targets = ints(*itertools.chain(*labels)), ints(*map(len, labels)), ints(*INPUT_LENGTHS)
    if on_device:
        size = dnn.ask("GetCTCLossWorkspaceSize_v8", handle, 0, how, x.descriptor, dx.descriptor)
        space = Device(np.zeros(size + 1, np.uint8))
        dnn.CTCLoss_v8(handle, 0, how, *x, *map(Device, targets), costs.memory, *dx, size, space)
    else:
        size = dnn.ask("GetCTCLossWorkspaceSize", handle, x.descriptor, dx.descriptor, *targets, 0, how)
        dnn.CTCLoss(
            handle, *x, *targets, costs.memory, *dx, 0, how, Device(np.zeros(size + 1, np.uint8)), size
        )
    return costs, dx


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("normalization", ["SOFTMAX", "NONE"])
def test_costs_and_gradients(handle, rng, normalization, on_device):
    scores = rng.uniform(-1, 1, (TIMES, len(LABELS), CLASSES))
    x = Tensor(scores if normalization == "SOFTMAX" else softmax(scores, -1), np.float32)

    def function(point):
        return losses(softmax(point, -1) if normalization == "SOFTMAX" else point)

    costs, dx = run(handle, normalization, x, LABELS, on_device)
    assert_near(costs, function(x.values)[None, None])
    assert_near(dx, gradient(function, x.values, 1))


def test_labels_that_cannot_fit_cost_nothing(handle, rng):
    x = Tensor(rng.uniform(-1, 1, (TIMES, len(LABELS), CLASSES)), np.float32)
    costs, dx = run(handle, "SOFTMAX", x, [(1, 1, 1), *LABELS[1:]], on_device=False)
    assert costs.get()[0, 0, 0] == 0 and not dx.get()[:, 0].any()
