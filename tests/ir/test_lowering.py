"""Each shared expansion against the semantics of the instruction that it replaces."""

import math
from itertools import permutations, product

import numpy as np
import pytest

from pobi.ir.nodes import Const
from pobi.ir.ops import Op
from pobi.ir.parser import parse_program
from pobi.ir.passes import lower_approximations, lower_ftz, lower_half, lower_rounding
from pobi.ir.semantics import UNSIGNED, evaluate
from pobi.ir.types import Rounding, Type
from pobi.ir.verifier import verify
from tests.ir.samples import FLOATS, INTEGERS, assert_same, cancelling, numbers, operands

F16, BF16, F32, F64 = FLOATS
APPROXIMATIONS = (Op.EXP2, Op.LOG2, Op.SIN, Op.COS, Op.TANH, Op.RSQRT)
COUNT = 20_000


def function_of(body, types, result):
    """A program with a function of %a, %b and %c that returns %r."""
    params = ", ".join(f"%{name}: {type}" for name, type in zip("abc", types, strict=False))
    text = f"kernel @k() {{\nexit\n}}\nfunction @f({params}) -> {result} {{\n{body}\nreturn %r\n}}"
    program = parse_program(text)
    return program, program.functions["f"]


def lowered(body, types, result):
    program, function = function_of(body, types, result)
    for lowering in (lower_half, lower_approximations, lower_ftz, lower_rounding):
        lowering.run(function)
        verify(program)
    for instr in function.instructions():
        used = {value.type for value in instr.args + instr.results}
        assert not instr.attrs.ftz
        assert instr.op not in APPROXIMATIONS
        assert instr.attrs.rounding is Rounding.NEAREST or instr.op is Op.FROUND
        assert instr.op in (Op.BITCAST, Op.SELECT, Op.RETURN) or used == {F16, F32} or not used & {F16, BF16}
    return function


def call(function, args):
    values = dict(zip(function.entry.params, args, strict=True))
    for instr in function.entry.instrs:
        inputs = [
            np.full(len(args[0]), arg.bits, UNSIGNED[arg.type]) if isinstance(arg, Const) else values[arg]
            for arg in instr.args
        ]
        if instr.op is Op.RETURN:
            return inputs[0]
        types = [arg.type for arg in instr.args]
        values[instr.result] = evaluate(instr.op, instr.attrs, inputs, types, instr.result.type)


def check(body, types, result, args=None):
    # The semantics of f64 take a fraction for each element.
    slow = result is F64 or Type.I64 in types
    args = args or operands(types, COUNT // 20 if slow else COUNT, edge_limit=1000 if slow else None)
    expected = call(function_of(body, types, result)[1], args)
    assert_same(call(lowered(body, types, result), args), expected, result, args)


def check_op(op, suffixes, types, result, args=None):
    names = ", ".join(["%a", "%b", "%c"][: len(types)])
    check(f"%r: {result} = {'.'.join([str(op), *suffixes])} {names}", types, result, args)


@pytest.mark.parametrize("type", FLOATS, ids=str)
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("op", [Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FMA, Op.SQRT, Op.FROUND], ids=str)
def test_arithmetic(op, rounding, type):
    check_op(op, [rounding], [type] * len(op.operands), type)
    if type is not F64:
        check_op(op, [rounding, "ftz"], [type] * len(op.operands), type)


@pytest.mark.parametrize("type", FLOATS, ids=str)
@pytest.mark.parametrize("rounding", Rounding)
def test_fma_whose_terms_nearly_cancel(rounding, type):
    check_op(Op.FMA, [rounding], [type] * 3, type, cancelling(type, 1000))


def test_bf16_fma_whose_product_is_a_tie_or_out_of_range():
    """Short fractions make ties common, at every exponent."""
    bits = np.random.default_rng(0).integers(0, 1 << 16, (3, 10 * COUNT), np.uint16)
    bits[0] &= 0xFFC0
    check_op(Op.FMA, [], [BF16] * 3, BF16, list(bits))


@pytest.mark.parametrize("type", FLOATS, ids=str)
def test_operations_that_do_not_round(type):
    for op in (Op.FNEG, Op.FABS, Op.FLUSH):
        check_op(op, [], [type], type)
    for op, suffixes in product((Op.FMIN, Op.FMAX, Op.FEQ, Op.FLT, Op.FLE), ([], ["ftz"])):
        check_op(op, suffixes, [type, type], type if op in (Op.FMIN, Op.FMAX) else Type.PRED)
    check_op(Op.UNORDERED, [], [type, type], Type.PRED)
    for op, integer in product((Op.FLOAT_TO_SINT, Op.FLOAT_TO_UINT), INTEGERS):
        check_op(op, [], [type], integer)


@pytest.mark.parametrize("rounding", Rounding)
def test_conversions(rounding):
    for (source, result), ftz in product(permutations(FLOATS, 2), ([], ["ftz"])):
        check_op(Op.FCONVERT, [rounding, *ftz], [source], result)
    for op, source, result in product((Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT), INTEGERS, FLOATS):
        check_op(op, [rounding], [source], result)


@pytest.mark.parametrize("type", [F32, F64], ids=str)
@pytest.mark.parametrize("rounding", ["down", "up", "zero"])
@pytest.mark.parametrize(("scale", "addend"), [(252, 12582913), (0.3, -2), (-1e-30, 1e-29), (3, 1)])
@pytest.mark.parametrize(
    "clamp",
    [
        "%low = fmax %a, 0\n%unit = fmin %low, 1",
        "%p = flt %a, 1\n%high = select %p, %a, 1\n%q = fle %a, 0\n%unit = select %q, 0, %high",
    ],
)
def test_fma_of_a_clamped_value_and_constants(type, rounding, scale, addend, clamp):
    body = f"{clamp}\n%r = fma.{rounding} %unit, {scale}, {addend}"
    check(body, [type], type)
    ops = [instr.op for instr in lowered(body, [type], type).instructions()]
    takes_the_short_way = Op.FMUL not in ops
    assert takes_the_short_way == (abs(addend) > abs(scale))


def test_ftz_flushes_a_value_once():
    body = "%x = fmul.ftz %a, 0.5\n%y = fneg %x\n%z = fmax.ftz %y, %x\n%r = fadd.ftz %z, 1e-40"
    check(body, [F32], F32)
    flushes = [instr for instr in lowered(body, [F32], F32).instructions() if instr.op is Op.FLUSH]
    assert len(flushes) == 4  # %a, %x, the constant and %r


@pytest.mark.parametrize(("lowering", "op"), [(lower_rounding, "sqrt.up"), (lower_approximations, "exp2")])
def test_a_target_keeps_what_it_does_natively(lowering, op):
    _, function = function_of(f"%r = {op} %a", [F32], F32)
    assert not lowering.run(function, keep=lambda instr: True)
    assert lowering.run(function)


def approximate(mnemonic, *ranges):
    """Inputs of every kind and more from the ranges, with the lowered instruction's results."""
    random = np.random.default_rng(0)
    spread = [random.uniform(low, high, 5 * COUNT).astype(np.float32).view(np.uint32) for low, high in ranges]
    bits = np.concatenate([*operands([F32], COUNT), *spread])
    x, result = numbers(bits, F32), numbers(call(lowered(f"%r = {mnemonic} %a", [F32], F32), [bits]), F32)
    return (flush(x) if "ftz" in mnemonic else x), result


def flush(x):
    return np.where(abs(x) < 2.0**-126, np.copysign(0, x), x)


def assert_close(result, exact, tolerance):
    """Zeros with their signs, infinities and NaNs must be exact."""
    special = (exact == 0) | ~np.isfinite(exact)
    assert_same(result[special].view(np.uint64), exact[special].view(np.uint64), F64, [])
    assert np.all((abs(result - exact) <= tolerance)[~special])


@pytest.fixture
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("ftz", ["", ".ftz"])
def test_exp2_is_within_one_ulp_of_correct_rounding(ftz, quiet):
    x, result = approximate(f"exp2{ftz}", (-1, 1), (-160, -120), (-300, 130))
    correct = np.exp2(x).astype(np.float32)
    correct = flush(correct) if ftz else correct
    assert np.array_equal(np.isnan(result), np.isnan(x))
    distance = abs(result.astype(np.float32).view(np.int32) - correct.view(np.int32))
    assert distance[~np.isnan(x)].max() <= 1
    assert np.array_equal(result[x == np.rint(x)], correct[x == np.rint(x)])


@pytest.mark.parametrize("ftz", ["", ".ftz"])
def test_log2(ftz, quiet):
    x, result = approximate(f"log2{ftz}", (0.25, 4), (0, 1e-38))
    assert_close(result, np.log2(x), 2.0**-22 * np.maximum(1, abs(np.log2(x))))
    powers = np.frexp(x)[0] == 0.5
    assert np.array_equal(result[powers], np.log2(x[powers]))


@pytest.mark.parametrize("ftz", ["", ".ftz"])
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sin_and_cos(name, ftz, quiet):
    x, result = approximate(name + ftz, (-7, 7), (1.57, 1.5716), (-100 * math.pi, 100 * math.pi))
    assert_close(result, getattr(np, name)(x), np.where(abs(x) <= 100 * math.pi, 2**-20.5, 2))
    assert np.nanmax(abs(result)) == 1
    assert name == "sin" or np.all(result[x == 0] == 1)


def test_tanh(quiet):
    x, result = approximate("tanh", (-8, 8))
    assert_close(result, np.tanh(x), 2.0**-13 * abs(np.tanh(x)))
    assert np.nanmax(abs(result)) == 1
    assert np.all(abs(result[abs(x) > 6]) == 1)


@pytest.mark.parametrize("ftz", ["", ".ftz"])
def test_rsqrt(ftz, quiet):
    x, result = approximate(f"rsqrt{ftz}", (1, 4))
    assert_close(result, 1 / np.sqrt(x), 2**-22.9 / np.sqrt(x))
