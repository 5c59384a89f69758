"""Barriers for a warp, a block, a part of one, and a cluster (PTX ISA 9.7.13.1 to 9.7.13.3)."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import BARRIER_NUMBERS, Op
from pobi.ir.types import WARP_SIZE, Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.syntax import Operand

_ZERO = Const(Type.I32, 0)
_FALSE = Const(Type.PRED, 0)


@lowers("bar barrier", pure=False)
def barrier(code: Emitter, form: Form) -> None:
    if form.name == "bar" and form.take("warp"):
        form.require_one("sync")
        code.emit(Op.WARP_SYNC, code.read_all(form.operands(1), Type.I32))
    elif form.name == "barrier" and form.take("cluster"):
        _cluster_barrier(code, form)
    elif form.require_one("sync arrive") == "arrive":
        code.emit(Op.NAMED_ARRIVE, _read_barrier(code, form, form.operands(2)))
    else:
        attrs = _take_alignment(form)
        number, threads = _read_barrier(code, form, form.operands(1, 2))
        if number == _ZERO and threads == _ZERO:
            code.emit(Op.BARRIER, [], attrs=attrs)
        else:
            code.op(Op.NAMED_BARRIER, number, threads, _FALSE)


@lowers("bar barrier", "u32 pred", pure=False)
def counting_barrier(code: Emitter, form: Form) -> None:
    form.require_one("red")
    mode = form.require_one("popc" if form.type.name == "u32" else "and or")
    d, *operands, c = form.operands(3, 4)
    attrs = _take_alignment(form)
    number, threads = _read_barrier(code, form, operands)
    vote = code.read(c, Type.PRED)
    vote = code.invert(vote) if mode == "and" else vote
    if number == _ZERO and threads == _ZERO:
        count = code.op(Op.BARRIER_COUNT, vote, attrs=attrs)
    else:
        count = code.op(Op.NAMED_BARRIER, number, threads, vote)
    code.write(d, count if mode == "popc" else code.op(Op.EQ if mode == "and" else Op.NE, count, 0))


def _take_alignment(form: Form) -> Attrs:
    return Attrs(aligned=form.take("aligned") or form.name == "bar")


def _read_barrier(code: Emitter, form: Form, operands: list[Operand]) -> tuple[Value, Value]:
    """Its number, and its thread count, which is zero for the whole block."""
    form.take("cta")
    form.take("aligned")
    number, threads, *_ = *code.read_all(operands, Type.I32), _ZERO
    if isinstance(number, Const) and number.bits >= BARRIER_NUMBERS:
        raise InvalidPtxError(f"there is no barrier {number.signed}; use one from 0 to {BARRIER_NUMBERS - 1}")
    if isinstance(threads, Const) and threads.bits % WARP_SIZE:
        raise InvalidPtxError(f"its thread count is {threads.signed}; use a multiple of {WARP_SIZE}")
    return number, threads


def _cluster_barrier(code: Emitter, form: Form) -> None:
    """Each block is a cluster by itself. Threads count as arrived only once they wait, or have exited."""
    form.operands(0)
    form.take("aligned")
    if form.require_one("arrive wait") == "arrive":
        form.take_one("release relaxed")
    else:
        form.take("acquire")
        code.emit(Op.BARRIER, [])
