"""Builds the atomic operations that a target lacks from compare-and-swap on 32 or 64 bits."""

from collections.abc import Callable, Sequence

from pobi.ir.builder import Builder
from pobi.ir.flow import do_while, expand
from pobi.ir.nodes import Attrs, Const, Function, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Combine, Space, Type

_WORD_SIZE = 4


def run(function: Function, keep: Callable[[Instr], bool]) -> bool:
    def expansion(code: Builder, instr: Instr) -> Sequence[Value] | None:
        if instr.op not in (Op.ATOMIC, Op.COMPARE_SWAP):
            return None
        if instr.attrs.space is Space.LOCAL:
            return [_update_unshared(code, instr)]
        is_basic = instr.op is Op.COMPARE_SWAP and instr.result.type.size >= _WORD_SIZE
        return None if is_basic or keep(instr) else [_update_by_swapping(code, instr)]

    return expand(function, expansion)


def combined(code: Builder, how: Combine, old: Value, new: Value) -> Value:
    match how:
        case Combine.EXCHANGE:
            return new
        case Combine.INC:
            return code.op(Op.SELECT, code.op(Op.ULT, old, new), code.op(Op.ADD, old, 1), 0)
        case Combine.DEC:
            lower = code.op(Op.SUB, old, 1)
            return code.op(Op.SELECT, code.op(Op.ULT, lower, new), lower, new)
    return code.op(Op.FADD if old.type.is_float else Op[how.name], old, new)


def _new_value(code: Builder, instr: Instr, old: Value) -> Value:
    if instr.op is Op.COMPARE_SWAP:
        return code.op(Op.SELECT, code.op(Op.EQ, old, instr.args[1]), instr.args[2], old)
    return combined(code, instr.attrs.combine, old, instr.args[1])


def _update_unshared(code: Builder, instr: Instr) -> Value:
    local = Attrs(space=Space.LOCAL)
    old = code.op(Op.LOAD, instr.args[0], to=instr.result.type, attrs=local)
    code.emit(Op.STORE, [instr.args[0], _new_value(code, instr, old)], attrs=local)
    return old


def _update_by_swapping(code: Builder, instr: Instr) -> Value:
    """The loop has the form that `mark_polling` knows to wait for nobody."""
    field = _Field(code, instr.args[0], instr.result.type)
    attrs = instr.attrs._replace(combine=Combine.ADD)

    def attempt(state: list[Value]) -> tuple[Value, list[Value]]:
        [expected] = state
        wanted = field.insert(expected, _new_value(code, instr, field.extract(expected)))
        found = code.op(Op.COMPARE_SWAP, field.address, expected, wanted, attrs=attrs)
        return code.op(Op.NE, found, expected), [found]

    guess = code.op(Op.LOAD, field.address, to=field.word_type, attrs=Attrs(space=attrs.space))
    return field.extract(do_while(code, [guess], attempt)[0])


class _Field:
    """A value's place in the word that is swapped."""

    def __init__(self, code: Builder, address: Value, type: Type) -> None:
        self._code = code
        self._type = type
        self._shift: Value | None = None
        self.address = address
        self.word_type = INT_OF_WIDTH[max(type.bits, 32)]
        if type.size < _WORD_SIZE:
            self.address = code.op(Op.AND, address, -_WORD_SIZE)
            self._shift = code.op(Op.MUL, code.op(Op.AND, code.resize(address, Type.I32), _WORD_SIZE - 1), 8)

    def extract(self, word: Value) -> Value:
        code = self._code
        if self._shift is not None:
            word = code.resize(code.op(Op.LSHR, word, self._shift), INT_OF_WIDTH[self._type.bits])
        return code.bitcast(word, self._type)

    def insert(self, word: Value, value: Value) -> Value:
        code = self._code
        bits = code.resize(code.bitcast(value, INT_OF_WIDTH[self._type.bits]), self.word_type)
        if self._shift is None:
            return bits
        others = code.invert(code.op(Op.SHL, Const(Type.I32, self._type.all_ones), self._shift))
        return code.op(Op.OR, code.op(Op.AND, word, others), code.op(Op.SHL, bits, self._shift))
