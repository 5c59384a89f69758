"""The meaning of each pure operation on values, for the interpreter and for constant folding.

A value is a NumPy array of unsigned bit patterns, of the dtype `UNSIGNED[type]`.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pobi.ir.nodes import Attrs, Const, Instr
from pobi.ir.ops import Op
from pobi.ir.semantics import floats, integers
from pobi.ir.semantics.integers import UNSIGNED, Array
from pobi.ir.types import Type

__all__ = ["UNSIGNED", "VALUE_OPS", "Array", "evaluate", "evaluate_constants", "fold"]

# The pure operations that are left out depend on the thread or on where memory lies.
VALUE_OPS = frozenset(integers.RULES) | frozenset(floats.RULES)


def evaluate(
    op: Op, attrs: Attrs, args: Sequence[Array], arg_types: Sequence[Type], result_type: Type
) -> Array:
    """Apply one of `VALUE_OPS` to each element of one-dimensional arrays of equal length."""
    operands = [np.asarray(arg, UNSIGNED[type]) for arg, type in zip(args, arg_types, strict=True)]
    if op in integers.RULES:
        result = integers.RULES[op](*operands)
    else:
        result = floats.evaluate(op, attrs, operands, arg_types[0], result_type)
    return result.astype(UNSIGNED[result_type], copy=False)


@lru_cache(maxsize=4096)
def evaluate_constants(op: Op, attrs: Attrs, args: tuple[Const, ...], result_type: Type) -> Const:
    arrays = [np.array([arg.bits], UNSIGNED[arg.type]) for arg in args]
    return Const(result_type, evaluate(op, attrs, arrays, [arg.type for arg in args], result_type).item())


def fold(instr: Instr) -> Const | None:
    """The instruction's result, if it is one of `VALUE_OPS` and its operands are all constants."""
    constants = tuple(arg for arg in instr.args if isinstance(arg, Const))
    if len(constants) < len(instr.args) or instr.op not in VALUE_OPS:
        return None
    return evaluate_constants(instr.op, instr.attrs, constants, instr.result.type)
