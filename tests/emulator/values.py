"""The pseudocode's values and operators, as C++ expressions over `native/numbers.h`.

In C++ every value, floats too, is its bits in an unsigned integer, with zeros above its width.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.emulator.pseudocode import Type, Untranslatable, type_named

BIT, I32, I64, U32, U64, F64 = map(type_named, ["u1", "i32", "i64", "u32", "u64", "f64"])


@dataclass(frozen=True)
class Value:
    code: str
    type: Type
    store: Callable[[str], str] | None = None  # makes the statement that assigns an expression to it


def variable(code, type):
    return Value(code, type, lambda new: f"{code} = {new};")


def carrier(type):
    return "u64" if type.bits <= 64 else "u128"


def wrapped(code, type):
    return Value(f"low({carrier(type)}({code}), {type.bits})", type)


def truth(code):
    return Value(f"u64({code})", BIT)


def literal(number, type):
    if type.is_float:
        number = int.from_bytes(np.array(number, f"f{type.bits // 8}").tobytes(), "little")
    return Value(f"u64({number % 2**type.bits:#x}u)", type)


def plain(value):
    """The C++ number that the bits stand for."""
    if value.type.is_float:
        return f"from_{value.type}({value.code})"
    return f"extended({value.code}, {value.type.bits})" if value.type.kind == "i" else value.code


def rounded(code, type):
    return Value(f"to_{type}({code})", type)


def convert(value, type):
    """Among floats and among integers this keeps the number, and between the two it keeps the bits."""
    if value.type == type:
        return Value(value.code, type)
    if value.type.is_float and type.is_float:
        if type == F64:
            return Value(f"widen_{value.type}({value.code})", type)
        return rounded(plain(value), type)
    return wrapped(value.code if value.type.is_float else plain(value), type)


def saturate(value, type):
    if type.kind == "i":
        least, most = -(2 ** (type.bits - 1)), 2 ** (type.bits - 1) - 1
    else:
        least, most = 0, 2**type.bits - 1
    return wrapped(f"within({plain(value)}, {least}ll, {most}ll)", type)


def bit_field(base, start, bits):
    """`start` is a C++ expression."""

    def store(new):
        return base.store(f"inserted<{carrier(base.type)}>({base.code}, {start}, {bits}, {new})")

    field = wrapped(f"{base.code} >> {start}", Type("u", bits))
    return Value(field.code, field.type, base.store and store)


def view(base, type):
    store = bit_field(base, "0", type.bits).store
    return Value(convert(base, type).code, type, store)


def common_type(first, second):
    if first.is_float != second.is_float:
        raise Untranslatable(f"{first} with {second}")
    if first.is_float:
        return max(first, second, key=lambda type: type.bits)
    return Type("i" if first.kind == second.kind == "i" else "u", max(first.bits, second.bits, 32))


def unary(operator, value):
    if operator == "+":
        return value
    if operator == "!":
        return truth(f"!{value.code}")
    if value.type.is_float:
        return Value(f"({value.code} ^ u64(1) << {value.type.bits - 1})", value.type)
    return wrapped(f"{operator}{value.code}", value.type)


def binary(operator, left, right):
    if operator in ("&&", "||"):
        return truth(f"{left.code} {operator} {right.code}")
    if operator in ("==", "!=", "<", "<=", ">", ">=", "<>"):
        return _compare(operator, left, right)
    if operator == "**":
        raise Untranslatable("a power")
    if operator in ("<<", ">>"):
        type = common_type(left.type, left.type)
        function = "shifted_left" if operator == "<<" else "shifted_right"
        return wrapped(f"{function}({plain(convert(left, type))}, {right.code})", type)
    type = common_type(left.type, right.type)
    left, right = convert(left, type), convert(right, type)
    if type.is_float:
        return rounded(f"{plain(left)} {operator} {plain(right)}", type)
    if operator in ("/", "%"):
        return wrapped(f"{plain(left)} {operator} {plain(right)}", type)
    return wrapped(f"{left.code} {operator} {right.code}", type)


def _compare(operator, left, right):
    first, second = plain(left), plain(right)
    if not common_type(left.type, right.type).is_float and left.type.kind != right.type.kind:
        first, second = f"i128({first})", f"i128({second})"
    if operator == "<>":
        return truth(f"{first} < {second} || {first} > {second}")
    return truth(f"{first} {operator} {second}")


def join(parts):
    type = Type("u", sum(part.type.bits for part in parts))
    code = f"{carrier(type)}(0)"
    for part in parts:
        code = f"({code} << {part.type.bits} | {part.code})"

    def store(new):
        whole, stores, start = Value("joined", type), [], 0
        for part in reversed(parts):
            stores.append(part.store(bit_field(whole, start, part.type.bits).code))
            start += part.type.bits
        return f"{{ const {carrier(type)} joined = {new}; {' '.join(stores)} }}"

    return Value(code, type, store)


CONSTANTS = {
    "INF": literal(math.inf, F64),
    "NAN": literal(math.nan, F64),
    "MAX_FLOAT_F32": literal(np.finfo(np.float32).max, type_named("f32")),
    **{f"UNDERFLOW_F{bits}": literal(0.0, Type("f", bits)) for bits in (32, 64)},
    **{f"OVERFLOW_F{bits}": literal(math.inf, Type("f", bits)) for bits in (32, 64)},
}

# The manual uses these without defining them. Those of numbers.h are ours, for the corrections.
_FLOAT_FUNCTIONS = {
    **{name: f"std::{name}" for name in ["floor", "trunc", "sqrt", "fma"]},
    **{name: name for name in ["mantissa", "scaled_fma", "fraction"]},
    **{name: name for name in ["round_to_even", "sin_of_turns", "cos_of_turns", "rough", "flushed"]},
    "log2": "log2_of",
    "pow": "pow_of",
    "ldexp": "scaled",
}
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}


def call(name, arguments):
    """One of the functions that are built into the pseudocode."""
    if not arguments:
        raise Untranslatable(f"the function {name}")
    first = arguments[0]
    if name in _FLOAT_FUNCTIONS:
        return rounded(f"{_FLOAT_FUNCTIONS[name]}({', '.join(map(plain, arguments))})", first.type)
    if match := re.fullmatch(r"(\w+)_to_(\w+)", name):
        return _conversion(first, match[2])
    if first.type.is_float:
        return _float_property(name, first)
    match name:
        case "signext":
            return convert(Value(first.code, Type("i", first.type.bits)), I64)
        case "signext_from_bit":
            return wrapped(f"extended({first.code}, {arguments[1].code})", first.type)
        case "s_ff1_i32_b32" | "s_ff1_i32_b64":
            return wrapped(f"__builtin_ffsll({first.code}) - 1", I32)
        case "two_over_pi_bits":
            return rounded(f"two_over_pi_bits({first.code})", F64)
    raise Untranslatable(f"the function {name}")


def _float_property(name, value):
    bits, fraction_bits = value.type.bits, _FRACTION_BITS[value.type.bits]
    quiet = bit_field(value, fraction_bits - 1, 1).code
    exponent = bit_field(value, fraction_bits, bits - 1 - fraction_bits)
    is_nan = f"std::isnan({plain(value)})"
    properties = {
        "abs": Value(bit_field(value, 0, bits - 1).code, value.type),
        "sign": bit_field(value, bits - 1, 1),
        "exponent": convert(exponent, I32),
        "frexp_exponent": wrapped(f"frexp_exponent({plain(value)})", I32),
        "is_tiny": truth(f"{exponent.code} == 0"),
        "isNAN": truth(is_nan),
        "isQuietNAN": truth(f"{is_nan} && {quiet}"),
        "isSignalNAN": truth(f"{is_nan} && !{quiet}"),
        "cvtToQuietNAN": Value(f"({value.code} | u64(1) << {fraction_bits - 1})", value.type),
    }
    if name not in properties:
        raise Untranslatable(f"the function {name}")
    return properties[name]


def _conversion(value, target):
    if target in ("snorm", "unorm"):
        least, steps = (-1, 2**15 - 1) if target == "snorm" else (0, 2**16 - 1)
        return wrapped(f"normalized({plain(value)}, {least}, {steps})", type_named(f"{'iu'[least + 1]}16"))
    type = type_named(target)
    if type.is_float:
        return rounded(plain(value), type)
    if value.type.is_float:
        value = Value(f"u64(truncated({plain(value)}))", I64)
    return saturate(value, type)
