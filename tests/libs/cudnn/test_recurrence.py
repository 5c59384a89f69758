"""Recurrent networks, against one sequence at a time in NumPy."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from tests.libs.cudnn.operands import (
    TYPES,
    Tensor,
    assert_near,
    described,
    dnn,
    gradient,
    ints,
    random,
    sigmoid,
    slow,
    unwritten,
    wide,
)
from tests.libs.harness import Device

LENGTHS, INPUTS, HIDDEN, FILL = (4, 2, 1), 3, 4, 9


@dataclass(frozen=True)
class Case:
    cell: str
    directions: int = 1
    layers: int = 1
    outputs: int = HIDDEN
    layout: str = "SEQ_MAJOR_UNPACKED"
    biases: str = "DOUBLE_BIAS"
    dtype: type = np.float32
    dropout: float = 0

    @property
    def gates(self):
        return {"LSTM": 4, "GRU": 3}.get(self.cell, 1)

    def arrange(self, padded):
        """From time by sequence, to the layout."""
        if self.layout == "SEQ_MAJOR_PACKED":
            return padded[np.arange(len(padded))[:, None] < LENGTHS][None]
        return padded.swapaxes(0, 1) if self.layout.startswith("BATCH") else padded


class Network:
    def __init__(self, handle, case):
        self.handle, self.case, self.type = handle, case, TYPES[np.dtype(case.dtype)]
        size = dnn.ask("DropoutGetStatesSize", handle)
        self.seeding = handle, case.dropout, Device(np.zeros(size, np.uint8)), size, 1
        self.dropout = described("Dropout", "SetDropoutDescriptor", *self.seeding)
        kind = 0, f"CUDNN_{case.cell}", f"CUDNN_RNN_{case.biases}", case.directions - 1, 0
        math = TYPES[np.dtype(wide(case.dtype))], "CUDNN_FMA_MATH"
        sizes = INPUTS, HIDDEN, case.outputs, case.layers
        self.descriptor = described(
            "RNN", "SetRNNDescriptor_v8", *kind, self.type, *math, *sizes, self.dropout, 1
        )
        self.weight_size = dnn.ask("GetRNNWeightSpaceSize", handle, self.descriptor)
        self.weight_count = self.weight_size // np.dtype(case.dtype).itemsize
        self.x, self.y = self._batch(INPUTS), self._batch(case.directions * case.outputs)
        self.lengths = Device(ints(*LENGTHS))
        ids = range(2 * case.gates + (case.outputs < HIDDEN))
        self.places = [
            [self._places(layer, each) for each in ids] for layer in range(case.layers * case.directions)
        ]

    def _batch(self, width):
        shape = f"CUDNN_RNN_DATA_LAYOUT_{self.case.layout}", max(LENGTHS), len(LENGTHS), width
        fill = np.array([FILL], self.case.dtype)
        return described("RNNData", "SetRNNDataDescriptor", self.type, *shape, ints(*LENGTHS), fill)

    def _places(self, layer, number):
        """Which weights are the matrix, and which the bias."""
        space = self.weight_size, self.lengths
        descriptors, addresses = (
            [dnn.ask("CreateTensorDescriptor") for _ in range(2)],
            np.zeros((2, 1), np.uint64),
        )
        results = descriptors[0], addresses[0], descriptors[1], addresses[1]
        dnn.GetRNNWeightParams(self.handle, self.descriptor, layer, *space, number, *results)
        return [self._indices(*each) for each in zip(descriptors, addresses.flatten().tolist(), strict=True)]

    def _indices(self, descriptor, address):
        if not address:
            return None
        sizes, kind, rank = ints(0, 0, 0), ints(0), ints(0)
        dnn.GetTensorNdDescriptor(descriptor, 3, kind, rank, sizes, ints(0, 0, 0))
        first = (address - self.lengths.address) // np.dtype(self.case.dtype).itemsize
        return first + np.arange(sizes.prod()).reshape(sizes[1:])

    def spaces(self, mode):
        sizes = np.zeros((2, 1), np.uint64)
        dnn.GetRNNTempSpaceSizes(self.handle, self.descriptor, mode, self.x, *sizes)
        return [
            part
            for size in sizes.flatten().tolist()
            for part in (size, Device(np.full(size + 1, 255, np.uint8)))
        ]

    def forward(self, mode, x, h, c, weights):
        """y, the states and the memories, and the spaces."""
        shape = self.case.arrange(
            np.zeros((max(LENGTHS), len(LENGTHS), self.case.directions * self.case.outputs))
        ).shape
        y, hy, cy = (unwritten(each, self.case.dtype) for each in (shape, h.shape, c.shape))
        data = self.lengths, self.x, x.memory, self.y, y.memory, *h, hy.memory, *c, cy.memory
        spaces = self.spaces(mode)
        dnn.RNNForward(self.handle, self.descriptor, mode, *data, self.weight_size, weights.memory, *spaces)
        return y, hy, cy, spaces

    def backward(self, x, h, c, weights, y, spaces, dy, dhy, dcy):
        dx, dh, dc = (unwritten(each.shape, self.case.dtype) for each in (x, h, c))
        dw, own = Tensor(np.ones(weights.shape), self.case.dtype), (self.handle, self.descriptor)
        data = self.lengths, self.y, y.memory, dy.memory, self.x, dx.memory
        states = *h, dhy.memory, dh.memory, *c, dcy.memory, dc.memory
        dnn.RNNBackwardData_v8(*own, *data, *states, self.weight_size, weights.memory, *spaces)
        data = self.lengths, self.x, x.memory, *h, self.y, y.memory
        dnn.RNNBackwardWeights_v8(*own, "CUDNN_WGRAD_MODE_ADD", *data, self.weight_size, dw.memory, *spaces)
        return dx, dh, dc, dw

    def step(self, places, weights, x, h, c):
        def linear(number, vector):
            matrix, bias = places[number]
            return weights[matrix] @ vector + (0 if bias is None else weights[bias][:, 0])

        gates = self.case.gates
        a, b = [linear(gate, x) for gate in range(gates)], [linear(gates + gate, h) for gate in range(gates)]
        if self.case.cell == "LSTM":
            c = sigmoid(a[1] + b[1]) * c + sigmoid(a[0] + b[0]) * np.tanh(a[2] + b[2])
            h = sigmoid(a[3] + b[3]) * np.tanh(c)
            return (linear(8, h) if len(places) > 8 else h), c
        if self.case.cell == "GRU":
            update = sigmoid(a[1] + b[1])
            return (1 - update) * np.tanh(a[2] + sigmoid(a[0] + b[0]) * b[2]) + update * h, c
        return np.tanh(a[0] + b[0]) if self.case.cell == "RNN_TANH" else np.maximum(a[0] + b[0], 0), c

    def expected(self, x, h, c, weights):
        h, c, directions = h.copy(), c.copy(), self.case.directions
        for layer in range(self.case.layers):
            y = np.full((*x.shape[:2], directions, self.case.outputs), float(FILL))
            for way, sequence in np.ndindex(directions, len(LENGTHS)):
                own = layer * directions + way, sequence
                for time in range(LENGTHS[sequence])[:: -1 if way else 1]:
                    h[own], c[own] = self.step(
                        self.places[own[0]], weights.ravel(), x[time, sequence], h[own], c[own]
                    )
                    y[time, sequence, way] = h[own]
            x = y.reshape(*x.shape[:2], -1)
        return self.case.arrange(x), h, c


def operands(rng, network):
    case, rows = network.case, (network.case.layers * network.case.directions, len(LENGTHS))
    padded = random(rng, (max(LENGTHS), len(LENGTHS), INPUTS), case.dtype).values
    shapes = (*rows, case.outputs), (*rows, HIDDEN), (1, 1, network.weight_count)
    return (
        padded,
        Tensor(case.arrange(padded), case.dtype),
        *(random(rng, shape, case.dtype) for shape in shapes),
    )


DEEP = Case("LSTM", directions=2, layers=2)
CASES = [
    replace(DEEP, outputs=2, layout="SEQ_MAJOR_PACKED"),
    replace(DEEP, cell="GRU", layout="BATCH_MAJOR_UNPACKED"),
    slow(DEEP),
    slow(replace(DEEP, dtype=np.float64, biases="SINGLE_REC_BIAS")),
    slow(Case("LSTM", dtype=np.float16, biases="SINGLE_INP_BIAS")),
    slow(Case("RNN_TANH", layers=3, biases="NO_BIAS")),
    slow(Case("RNN_RELU", directions=2)),
]


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.sampled(2)
def test_forward_and_backward(handle, rng, case):
    network = Network(handle, case)
    padded, x, h, c, weights = operands(rng, network)
    point, ends = [padded, h.values, c.values, weights.values], 3 if case.cell == "LSTM" else 2
    for mode in ("CUDNN_FWD_MODE_INFERENCE", "CUDNN_FWD_MODE_TRAINING"):
        *results, spaces = network.forward(mode, x, h, c, weights)
        for result, expected in zip(results[:ends], network.expected(*point), strict=False):
            assert_near(result, expected)

    given = [random(rng, result.shape, case.dtype) for result in results]
    dx, dh, dc, dw = network.backward(x, h, c, weights, results[0], spaces, *given)

    def by(place):
        def loss(value):
            outputs = network.expected(*point[:place], value, *point[place + 1 :])
            return sum(np.sum(a * b.values) for a, b in zip(outputs[:ends], given, strict=False))

        return gradient(loss, point[place], 1)

    is_live = np.arange(max(LENGTHS))[:, None, None] < np.array(LENGTHS)[:, None]
    assert_near(dx, case.arrange(np.where(is_live, by(0), FILL)))
    assert_near(dh, by(1))
    if case.cell == "LSTM":
        assert_near(dc, by(2))
    assert_near(dw, 1 + by(3))


@pytest.mark.full
def test_the_gradient_goes_through_the_masks_of_dropout(handle, rng):
    case = Case("GRU", layers=3, layout="SEQ_MAJOR_PACKED", dtype=np.float64, dropout=0.5)
    network = Network(handle, case)
    padded, x, h, c, weights = operands(rng, network)

    def train(values):
        dnn.SetDropoutDescriptor(network.dropout, *network.seeding)
        return network.forward("CUDNN_FWD_MODE_TRAINING", Tensor(values, np.float64), h, c, weights)

    undropped = network.expected(padded, h.values, c.values, weights.values)[0]
    assert_near(network.forward("CUDNN_FWD_MODE_INFERENCE", x, h, c, weights)[0], undropped)
    y, *_, spaces = train(x.values)
    assert np.abs(y.get() - undropped).max() > 0.01
    dy, zero = random(rng, y.shape, np.float64), Tensor(np.zeros(h.shape), np.float64)
    dx = network.backward(x, h, c, weights, y, spaces, dy, zero, zero)[0]
    assert_near(dx, gradient(lambda values: train(values)[0].get(), x.values, dy.values))


def test_states_may_have_more_axes_of_one(handle, rng):
    network = Network(handle, CASES[0])
    padded, x, h, c, weights = operands(rng, network)
    states = [Tensor(each.values[..., None, None], np.float32) for each in (h, c)]
    y = network.forward("CUDNN_FWD_MODE_INFERENCE", x, *states, weights)[0]
    assert_near(y, network.expected(padded, h.values, c.values, weights.values)[0])


def test_the_matrices_come_first_and_then_the_biases(handle):
    network = Network(handle, replace(DEEP, outputs=2))
    parts = [pair[kind] for kind in (0, 1) for layer in network.places for pair in layer]
    order = np.concatenate([part.ravel() for part in parts if part is not None])
    assert order.tolist() == list(range(network.weight_count))
