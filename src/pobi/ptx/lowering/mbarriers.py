"""`mbarrier` (PTX ISA 9.7.13.15), as atomic sums into its 64 bits of shared memory.

From the lowest bit, the fields are: the arrivals still pending, the arrivals that each phase expects, the
pending transaction bytes plus a bias, and the phase. The *state* that an arrival gives is the old word.
"""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Combine, Ordering, Scope, Space, Type
from pobi.ptx.lowering.addresses import SHARED_SPACES, read_address
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.syntax import Operand

_COUNT_MASK = (1 << 20) - 1
_EXPECTED_SHIFT, _BYTES_SHIFT, _PHASE_SHIFT = 20, 40, 61
_NO_BYTES = 1 << 60  # the bias, as a count of bytes may be negative for a while
_PENDING_FIELDS = _COUNT_MASK | (1 << _PHASE_SHIFT) - (1 << _BYTES_SHIFT)

_ACTIONS = "init inval pending_count test_wait try_wait arrive arrive_drop expect_tx complete_tx"


@lowers("mbarrier", "b64", pure=False)
def mbarrier(code: Emitter, form: Form) -> None:
    action = form.require_one(_ACTIONS)
    # Every access here is ordered, and a cluster is one block.
    form.take_one("release acquire relaxed")
    form.take_one("cta cluster")
    if action == "init":
        a, count = form.operands(2)
        arrivals = code.op(Op.MUL, _read_count(code, count), 1 + (1 << _EXPECTED_SHIFT))
        word = code.op(Op.ADD, arrivals, _NO_BYTES)
        code.emit(Op.STORE, [read_barrier(code, form, a), word], attrs=_access(Ordering.RELEASE))
    elif action == "inval":
        read_barrier(code, form, *form.operands(1))
    elif action == "pending_count":
        d, state = form.operands(2)
        code.write(d, code.resize(code.op(Op.AND, code.read(state, Type.I64), _COUNT_MASK), Type.I32))
    elif action.endswith("_wait"):
        _test(code, form, form.operands(3, 4) if action == "try_wait" else form.operands(3))
    elif action.endswith("_tx"):
        a, count = form.operands(2)
        change = code.op(Op.SHL, _read_count(code, count), _BYTES_SHIFT)
        _add(code, read_barrier(code, form, a), change if action == "expect_tx" else _minus(code, change))
    else:
        _arrive(code, form, drops=action == "arrive_drop")


def read_barrier(code: Emitter, form: Form, operand: Operand) -> Value:
    """Its address in shared memory."""
    space, address = read_address(code, operand, form.choose(SHARED_SPACES, Space.GENERIC))
    if space is Space.GENERIC:
        return code.op(Op.FROM_GENERIC, address, attrs=Attrs(space=Space.SHARED))
    if space is not Space.SHARED:
        raise InvalidPtxError(f"the barrier is in {space} memory; put it in shared memory")
    return address


def arrive_once(code: Emitter, barrier: Value) -> None:
    _add(code, barrier, Const(Type.I64, -1))


def _arrive(code: Emitter, form: Form, drops: bool) -> None:
    expects_bytes = form.take("expect_tx")
    needs_count = expects_bytes or form.take("noComplete")
    state, a, *count = form.operands(3) if needs_count else form.operands(2, 3)
    one = Const(Type.I64, 1)
    given = _read_count(code, *count) if count else one
    arrivals = one if expects_bytes else given
    change = code.op(Op.MUL, arrivals, -1 - (drops << _EXPECTED_SHIFT))
    if expects_bytes:
        change = code.op(Op.ADD, change, code.op(Op.SHL, given, _BYTES_SHIFT))
    code.write(state, _add(code, read_barrier(code, form, a), change))


def _test(code: Emitter, form: Form, operands: list[Operand]) -> None:
    """`try_wait` may give up at any time, so it gives up at once, and the loop around it polls."""
    d, a, phase, *time_limit = operands
    code.read_all(time_limit, Type.I32)
    if form.take("parity"):
        state = code.op(Op.SHL, _read_count(code, phase), _PHASE_SHIFT)
    else:
        state = code.read(phase, Type.I64)
    word = code.op(Op.LOAD, read_barrier(code, form, a), to=Type.I64, attrs=_access(Ordering.ACQUIRE))
    code.write(d, code.op(Op.NE, code.op(Op.AND, code.op(Op.XOR, word, state), 1 << _PHASE_SHIFT), 0))


def _add(code: Emitter, barrier: Value, change: Value) -> Value:
    """Change the word and give the old one. Whoever leaves nothing pending starts the next phase."""
    attrs = _access(Ordering.ACQ_REL)._replace(combine=Combine.ADD)
    old = code.op(Op.ATOMIC, barrier, change, attrs=attrs)
    new = code.op(Op.ADD, old, change)
    complete, after = code.function.add_block(), code.function.add_block()
    code.branch(code.op(Op.EQ, code.op(Op.AND, new, _PENDING_FIELDS), _NO_BYTES), complete, after)
    code.block = complete
    expected = code.op(Op.AND, code.op(Op.LSHR, new, _EXPECTED_SHIFT), _COUNT_MASK)
    code.op(Op.ATOMIC, barrier, code.op(Op.ADD, expected, 1 << _PHASE_SHIFT), attrs=attrs)
    code.continue_in(after)
    return old


def _read_count(code: Emitter, operand: Operand) -> Value:
    return code.resize(code.read(operand, Type.I32), Type.I64)


def _minus(code: Emitter, value: Value) -> Value:
    return code.op(Op.SUB, 0, value)


def _access(ordering: Ordering) -> Attrs:
    return Attrs(space=Space.SHARED, ordering=ordering, scope=Scope.BLOCK)
