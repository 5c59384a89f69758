"""`cp.async` (PTX ISA 9.7.9.25.3). A copy may finish at any time before its wait, so it finishes at once."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Attrs, Const, Edge, Value
from pobi.ir.ops import Op
from pobi.ir.types import Space, Type
from pobi.ptx.lowering.addresses import SHARED_SPACES, read_address
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.lowering.mbarriers import arrive_once, read_barrier
from pobi.ptx.syntax import Negated, Operand, Register

_FROM, _TO = Attrs(space=Space.GLOBAL), Attrs(space=Space.SHARED)


@lowers("cp", pure=False)
def copy_or_wait(code: Emitter, form: Form) -> None:
    form.require_one("async")
    action = form.require_one("ca cg commit_group wait_group wait_all")
    if action in ("ca", "cg"):
        _copy(code, form, sizes=(4, 8, 16) if action == "ca" else (16,))
    else:
        code.read_all(form.operands(1 if action == "wait_group" else 0), Type.I32)


@lowers("cp", "b64", pure=False)
def arrive_after_copies(code: Emitter, form: Form) -> None:
    """Without .noinc the barrier first expects one more arrival, and the two cancel out."""
    for modifier in ("async", "mbarrier", "arrive"):
        form.require_one(modifier)
    barrier = read_barrier(code, form, *form.operands(1))
    if form.take("noinc"):
        arrive_once(code, barrier)


def _copy(code: Emitter, form: Form, sizes: tuple[int, ...]) -> None:
    form.require_one("global")
    form.take_one("L2::64B L2::128B L2::256B")
    operands = form.operands(4, 5)[:-1] if form.take("L2::cache_hint") else form.operands(3, 4)
    d, a, size, *limit = operands
    if not isinstance(size, int) or size not in sizes:
        raise InvalidPtxError(f"it cannot copy that many bytes; use {' or '.join(map(str, sizes))}")
    _, to = read_address(code, d, form.require(SHARED_SPACES))
    _, source = read_address(code, a, Space.GLOBAL)
    if limit and limit[0] != size:
        _copy_and_pad(code, to, source, size, *limit)
    else:
        _copy_whole(code, to, source, size)


def _copy_whole(code: Emitter, to: Value, source: Value, size: int) -> None:
    words = code.emit(Op.LOAD, [source], [Type.I32] * (size // 4), _FROM).results
    code.emit(Op.STORE, [to, *words], attrs=_TO)


def _copy_and_pad(code: Emitter, to: Value, source: Value, size: int, limit: Operand) -> None:
    """`limit` is how many bytes to read, or a predicate that says to read none. Zeros fill the rest."""
    whole, padded, after = (code.function.add_block() for _ in range(3))
    ignores = isinstance(limit, Negated) or (isinstance(limit, Register) and limit.type is Type.PRED)
    given = code.read(limit, Type.PRED if ignores else Type.I32)
    code.branch(given if ignores else code.op(Op.ULT, given, size), padded, whole)
    code.block = whole
    _copy_whole(code, to, source, size)
    code.jump(after)

    code.block = padded
    code.emit(Op.STORE, [to, *[Const(Type.I32, 0)] * (size // 4)], attrs=_TO)
    if not ignores:
        _copy_bytes(code, to, source, given)
    code.continue_in(after)


def _copy_bytes(code: Emitter, to: Value, source: Value, count: Value) -> None:
    test, step, done = code.function.add_block(Type.I32), code.function.add_block(), code.function.add_block()
    code.jump(test, Const(Type.I32, 0))
    code.block = test
    [offset] = test.params
    code.branch(code.op(Op.ULT, offset, count), step, Edge(done))
    code.block = step
    byte = code.op(Op.LOAD, code.op(Op.ADD, source, code.resize(offset, Type.I64)), to=Type.I8, attrs=_FROM)
    code.emit(Op.STORE, [code.op(Op.ADD, to, offset), byte], attrs=_TO)
    code.jump(test, code.op(Op.ADD, offset, 1))
    code.block = done
