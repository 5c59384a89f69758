"""malloc and free on `GpuHeap`. No thread ever waits for another, so lanes in lockstep cannot deadlock.

A block is a run of units, and starts with their count. A thread claims a run by setting its bits word by
word. If it meets one that is set already, it clears its own again and tries from beyond that one.
"""

from pobi.ir.builder import Builder
from pobi.ir.flow import choose, do_while, only_if
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Combine, Ordering, Space, Type
from pobi.targets.gpu import abi
from pobi.targets.gpu.fields import launch_field

_HEADER_SIZE = 16  # which keeps blocks fit for any type
_WORD_BITS = 32
# Larger blocks than this part of the heap are packed from its start, so that they leave room for each other.
_LARGE_FRACTION = 256
_GLOBAL = Attrs(space=Space.GLOBAL)
_COUNT = Attrs(space=Space.GLOBAL, ordering=Ordering.RELAXED)
_SET = Attrs(space=Space.GLOBAL, ordering=Ordering.ACQUIRE, combine=Combine.OR)
_CLEAR = Attrs(space=Space.GLOBAL, ordering=Ordering.RELEASE, combine=Combine.AND)
_ZERO, _NULL = Const(Type.I32, 0), Const(Type.I64, 0)


def malloc(code: Builder, operands: list[Value]) -> Value:
    [size] = operands
    total = _read(code, "unit_count", Type.I32)
    room = code.op(Op.MUL, code.resize(total, Type.I64), abi.HEAP_UNIT)
    needed = code.op(Op.ADD, code.op(Op.UMIN, size, room), _HEADER_SIZE)
    length = code.resize(
        code.op(Op.UDIV, code.op(Op.ADD, needed, abi.HEAP_UNIT - 1), abi.HEAP_UNIT), Type.I32
    )
    return choose(
        code, code.op(Op.ULE, length, total), lambda: [_search(code, length, total)], lambda: [_NULL]
    )[0]


def free(code: Builder, operands: list[Value]) -> Value:
    [pointer] = operands
    with only_if(code, code.op(Op.NE, pointer, 0)):
        header = code.op(Op.SUB, pointer, _HEADER_SIZE)
        offset = code.op(Op.SUB, header, _read(code, "units", Type.I64))
        start = code.resize(code.op(Op.UDIV, offset, abi.HEAP_UNIT), Type.I32)
        _release(code, start, code.op(Op.ADD, start, code.op(Op.LOAD, header, to=Type.I32, attrs=_GLOBAL)))
    return _NULL


def _search(code: Builder, length: Value, total: Value) -> Value:
    """From the cursor to the end, and then from the start to the end."""
    last_start = code.op(Op.SUB, total, length)
    ticket = code.op(Op.UREM, code.op(Op.ATOMIC, _field(code, "cursor"), length, attrs=_COUNT), total)
    is_small = code.op(Op.ULE, length, code.op(Op.UDIV, total, _LARGE_FRACTION))
    first = code.op(Op.SELECT, code.op(Op.AND, is_small, code.op(Op.ULE, ticket, last_start)), ticket, 0)

    def attempt(state: list[Value]) -> tuple[Value, list[Value]]:
        start, may_wrap, _ = state
        beyond = _claim(code, start, code.op(Op.ADD, start, length))
        is_taken, fits = code.op(Op.NE, beyond, 0), code.op(Op.ULE, beyond, last_start)
        [pointer] = choose(code, is_taken, lambda: [_NULL], lambda: [_start_block(code, start, length)])
        again = code.op(Op.AND, is_taken, code.op(Op.OR, fits, may_wrap))
        return again, [code.op(Op.SELECT, fits, beyond, 0), code.op(Op.AND, may_wrap, fits), pointer]

    return do_while(code, [first, code.op(Op.NE, first, 0), _NULL], attempt)[2]


def _start_block(code: Builder, start: Value, length: Value) -> Value:
    offset = code.op(Op.MUL, code.resize(start, Type.I64), abi.HEAP_UNIT)
    header = code.op(Op.ADD, _read(code, "units", Type.I64), offset)
    code.emit(Op.STORE, [header, length], attrs=_GLOBAL)
    return code.op(Op.ADD, header, _HEADER_SIZE)


def _claim(code: Builder, start: Value, end: Value) -> Value:
    """Gives 0 on success, and else the unit at which to try next."""

    def claim_word(state: list[Value]) -> tuple[Value, list[Value]]:
        word, bits, following = _part(code, state[0], end)
        old = code.op(Op.ATOMIC, word, bits, attrs=_SET)

        def give_up() -> list[Value]:
            code.op(Op.ATOMIC, word, code.op(Op.OR, old, code.invert(bits)), attrs=_CLEAR)
            _release(code, start, state[0])
            # A full word is skipped whole, so that a full heap is soon found to be full.
            obstacles = code.op(Op.SELECT, code.op(Op.EQ, old, -1), old, code.op(Op.AND, old, bits))
            word_end = code.op(Op.ADD, code.op(Op.OR, state[0], _WORD_BITS - 1), 1)
            return [code.op(Op.SUB, word_end, code.op(Op.CLZ, obstacles))]

        is_free = code.op(Op.EQ, code.op(Op.AND, old, bits), 0)
        [beyond] = choose(code, is_free, lambda: [_ZERO], give_up)
        return code.op(Op.AND, is_free, code.op(Op.ULT, following, end)), [following, beyond]

    return do_while(code, [start, _ZERO], claim_word)[1]


def _release(code: Builder, start: Value, end: Value) -> None:
    def release_word(state: list[Value]) -> tuple[Value, list[Value]]:
        word, bits, following = _part(code, state[0], end)
        code.op(Op.ATOMIC, word, code.invert(bits), attrs=_CLEAR)
        return code.op(Op.ULT, following, end), [following]

    do_while(code, [start], release_word)


def _part(code: Builder, start: Value, end: Value) -> tuple[Value, Value, Value]:
    """The first word of a run, the run's bits in it, and the unit after those."""
    following = code.op(Op.UMIN, code.op(Op.ADD, code.op(Op.OR, start, _WORD_BITS - 1), 1), end)
    ones = code.invert(code.op(Op.SHL, -1, code.op(Op.SUB, following, start)))
    offset = code.op(
        Op.ADD, code.op(Op.MUL, code.op(Op.UDIV, start, _WORD_BITS), Type.I32.size), abi.HEAP_SIZE
    )
    word = code.op(Op.ADD, launch_field(code, "heap"), code.resize(offset, Type.I64))
    return word, code.op(Op.SHL, ones, code.op(Op.AND, start, _WORD_BITS - 1)), following


def _field(code: Builder, name: str) -> Value:
    return code.op(Op.ADD, launch_field(code, "heap"), getattr(abi.GpuHeap, name).offset)


def _read(code: Builder, name: str, type: Type) -> Value:
    return code.op(Op.LOAD, _field(code, name), to=type, attrs=_GLOBAL._replace(invariant=True))
