"""An exact shape is a promise that compiled code does not test, so test it here on random expressions."""

import random

import numpy as np
import pytest

from pobi.ir import semantics
from pobi.ir.builder import Builder
from pobi.ir.lockstep.shapes import Shape, constant_shape, pure_shape, trailing_zeros
from pobi.ir.nodes import Const, Function, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type

BINARY = [Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.ASHR, Op.UDIV, Op.UREM, Op.SDIV]
BINARY += [Op.SREM, Op.SMIN, Op.UMAX, Op.SLT, Op.SLE, Op.ULT, Op.ULE]
TYPES = [Type.I8, Type.I16, Type.I32, Type.I64]


def as_array(type, numbers):
    return np.array([number & type.all_ones for number in numbers], f"u{type.size}")


def random_operand(chance, type, width):
    """A value, an exact shape for it, and lanes that have that shape."""
    zeros = chance.choice([0, 1, 2, 4, 5, 6, 7, type.bits - 1])
    base = chance.choice([0, -1, 1, 3, chance.getrandbits(64)]) << zeros
    if chance.random() < 0.4:
        constant = Const(type, chance.choice([base, base - 1, chance.randrange(9), 32, 96, 31, -32]))
        return constant, constant_shape(constant), as_array(type, [constant.bits] * width)
    stride = chance.choice([0, 1, 1, 1, 2, 3, 4, 8, -1, -4, 64])
    lanes = as_array(type, [base + stride * lane for lane in range(width)])
    return Value(type), Shape(stride, True, zeros), lanes


@pytest.mark.parametrize("width", [8, 16, 32])
def test_exact_shapes_hold(width):
    chance = random.Random(width)
    builder = Builder(Function("f"))
    moving_results = 0
    for _ in range(15_000):
        type, other = chance.sample(TYPES, 2)
        values, shapes, lanes = zip(*(random_operand(chance, type, width) for _ in range(2)), strict=True)
        if chance.random() < 0.15:
            result = builder.resize(values[0], other, signed=chance.random() < 0.5)
            shapes, lanes = shapes[:1], lanes[:1]
        else:
            result = builder.op(chance.choice(BINARY), *values)
        instr = result.instr
        shape = pure_shape(instr, list(shapes), width)
        if shape.exact:
            actual = semantics.evaluate(instr.op, instr.attrs, lanes, [type] * len(lanes), result.type)
            base = int(actual[0])
            promised = [(base + shape.stride * lane) & result.type.all_ones for lane in range(width)]
            assert actual.tolist() == promised, (instr.op, type, shapes, lanes)
            assert trailing_zeros(base) >= shape.zeros, (instr.op, type, shapes, lanes)
            moving_results += shape.stride != 0
    assert moving_results > 1000
