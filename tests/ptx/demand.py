"""Makes a statement of each instruction form that real programs hold, by giving it plausible operands."""

import re
from pathlib import Path

_LINES = Path(__file__).with_name("demanded_forms.txt").read_text().splitlines()
FORMS = [line for line in _LINES if not line.startswith("#")]

# What the statements name, beyond the registers of `harness.kernel`.
DECLARATIONS = ".func nothing() { ret; }"
PRELUDE = ".param .align 16 .b8 argument[32]; top:"

_REGISTERS = {1: "%p", 8: "%h", 16: "%h", 32: "%r", 64: "%rd"}
_TYPE = re.compile(r"pred|(?:[busf]|bf)(\d+)(x2)?")

# Each letter is an operand: `t` has the last type and `d` the first; `p` is a predicate, `w` has 32 bits.
_OPERANDS = {
    "tt": "abs neg not mov cvta brev sqrt rsqrt rcp ex2 lg2 sin cos tanh",
    "ttt": "add addc sub subc mul div rem min max and or xor copysign",
    "tttt": "mad madc fma prmt shf dp2a dp4a",
    "ttw": "shl shr redux",
    "wt": "popc clz bfind",
    "ttww": "bfe",
    "tttww": "bfi",
    "ttwww": "shfl",
    "tpw": "vote",
    "ptt": "setp",
    "dtt": "set",
    "dt": "cvt",
    "tttp": "selp",
    "w": "nanosleep",
    "": "ret exit trap brkpt fence membar griddepcontrol",
}
_LETTERS = {name: letters for letters, names in _OPERANDS.items() for name in names.split()}
_FIXED = {"bra": "top", "call": "nothing", "elect": "%r1|%p1, -1"}


def statement(form):
    name, *modifiers = form.split(".")
    if name in _FIXED:
        return f"{form} {_FIXED[name]};"
    widths = [_width(match) for match in map(_TYPE.fullmatch, modifiers) if match] or [32]
    if name in ("ld", "st", "atom"):
        return f"{form} {', '.join(_access_operands(name, modifiers, widths[-1]))};"
    letters = _LETTERS[name] + "t" * (name == "cvt" and "x2" in form)
    bits = [{"t": widths[-1], "d": widths[0], "p": 1, "w": 32}[letter] for letter in letters]
    if "wide" in modifiers:
        bits = [2 * bits[0], *bits[1:3], *(2 * addend for addend in bits[3:])]
    return f"{form} {', '.join(f'{_REGISTERS[width]}{number}' for number, width in enumerate(bits))};"


def _width(type):
    return int(type[1] or 1) * (2 if type[2] else 1)


def _access_operands(name, modifiers, width):
    length = next((int(word[1]) for word in modifiers if word in ("v2", "v4", "v8")), 1)
    registers = [f"{_REGISTERS[width]}{number}" for number in range(length)]
    value = registers[0] if length == 1 else f"{{{', '.join(registers)}}}"
    address = "[argument]" if "param" in modifiers else "[%mine]"
    if name == "atom":
        return [value, address, value] + [value] * ("cas" in modifiers)
    return [value, address] if name == "ld" else [address, value]
