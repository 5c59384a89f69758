"""Calls of the driver's functions. Arguments and results are in R4 and on, with pairs aligned."""

from collections.abc import Sequence
from functools import reduce

from pobi.sass.instruction import File, Register
from pobi.sass.lifting.emitter import FALSE, Emitter

# The bits of each one's parameters, and of its result.
PARAMETERS = {"vprintf": (64, 64), "__assertfail": (64, 64, 32, 64, 64), "malloc": (64,), "free": (64,)}
PARAMETERS |= {"cudaGraphSetConditional": (64, 32)}
_RESULTS = {"vprintf": 32, "malloc": 64}
ADDRESSES = {name: 0x7FFF_FF00 + 16 * place for place, name in enumerate(PARAMETERS)}

_FIRST_ARGUMENT = Register(File.GENERAL, 4)


def prototype(name: str) -> str:
    result = f"(.reg .b{_RESULTS[name]} result) " if name in _RESULTS else ""
    parameters = ", ".join(f".reg .b{bits} argument{place}" for place, bits in enumerate(PARAMETERS[name]))
    return f".extern .func {result}{name}({parameters});"


def call(code: Emitter, address: str, condition: str) -> None:
    """Any other address is a trap."""
    tests = {name: code.test("setp.eq.s32", address, ADDRESSES[name]) for name in code.banks.system_calls}
    code.effect("trap", code.both(condition, code.negation(reduce(code.either, tests.values(), FALSE))))
    results = [code.register(_FIRST_ARGUMENT.plus(index)) for index in range(2)]
    for name, is_chosen in tests.items():
        for index, word in enumerate(_call(code, name, code.both(condition, is_chosen))):
            results[index] = code.choose(is_chosen, word, results[index])
    for index, value in enumerate(results):
        code.set_register(_FIRST_ARGUMENT.plus(index), value)


def _call(code: Emitter, name: str, condition: str) -> Sequence[str]:
    """Returns the words of the result."""
    arguments = ", ".join(_arguments(code, PARAMETERS[name]))
    if name not in _RESULTS:
        code.effect(f"call {name}, ({arguments})", condition)
        return []
    result = code.temporary(f"b{_RESULTS[name]}")
    code.effect(f"call ({result}), {name}, ({arguments})", condition)
    return code.split(result) if _RESULTS[name] == 64 else [result]


def _arguments(code: Emitter, sizes: Sequence[int]) -> list[str]:
    arguments, index = [], 0
    for count in (bits // 32 for bits in sizes):
        index += index % count
        words = [code.register(_FIRST_ARGUMENT.plus(index + each)) for each in range(count)]
        arguments.append(code.join(*words) if count == 2 else words[0])
        index += count
    return arguments
