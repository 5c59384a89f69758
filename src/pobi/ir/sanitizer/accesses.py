"""Puts a check before each access, and makes the access at the address that the check gives back.

A bad access thus goes to harmless memory, and the kernel gains no branches.
"""

from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Const, Function, Instr, Value, Variable
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.sanitizer.origins import find_origins
from pobi.ir.sanitizer.sites import Event, Site, Sites, Strength
from pobi.ir.sanitizer.spins import steering_values
from pobi.ir.types import INT_OF_WIDTH, Ordering, Scope, Space, Special, Type

_EVENTS = {Op.LOAD: Event.LOAD, Op.STORE: Event.STORE}
_RELEASING = (Ordering.RELEASE, Ordering.ACQ_REL, Ordering.SEQ_CST)
_UNSHARED = (Space.LOCAL, Space.CONSTANT, Space.PARAM)
_WORD_SIZE = 8
_MOST_WORDS = 2
_MATRIX_ROW = (16, 8)  # bits in an element, and elements


class AccessChecks:
    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._checks: dict[Instr, tuple[Instr, Site]] = {}
        self._proven: set[Instr] = set()

    def insert(self, function: Function, parameter_size: int) -> None:
        """Add the checks, and leave the accesses as they are."""
        origins = find_origins(function)

        def rule(builder: Builder, instr: Instr) -> None:
            if instr.op not in MEMORY_ACCESSES:
                return
            if _is_provably_good(instr, parameter_size):
                self._proven.add(instr)
            else:
                self._check(builder, instr, origins.get(instr.args[0]))

        rewrite(function, rule)

    def enforce(self, kernel: Function) -> None:
        """Make the accesses obey their checks. Passes since `insert` may have dropped or made some."""
        present = set(kernel.instructions())
        orphans = {check for access, (check, _) in self._checks.items() if access not in present}
        for block in kernel.blocks:
            block.instrs = [instr for instr in block.instrs if instr not in orphans]
        polls = any(instr.op is Op.PAUSE for instr in present)
        flags = steering_values(kernel) if polls else set()

        def rule(builder: Builder, instr: Instr) -> None:
            if instr.op not in MEMORY_ACCESSES or instr in self._proven:
                return
            if instr not in self._checks:
                self._check(builder, instr, None)
            check, site = self._checks[instr]
            if site.strength is Strength.VOLATILE and not flags.isdisjoint(instr.results):
                site.strength = Strength.ATOMIC
            instr.args[0] = check.result
            instr.attrs = instr.attrs._replace(space=Space.GENERIC)

        rewrite(kernel, rule)

    def _check(self, builder: Builder, access: Instr, variable: Variable | None) -> None:
        space = access.attrs.space
        if variable is not None and not _bounds_apply(variable, space):
            variable = None
        site = Site(
            _EVENTS.get(access.op, Event.ATOMIC),
            access.line,
            space if variable is None else variable.space,
            _size(access),
            _strength(access),
            releases=access.attrs.ordering in _RELEASING,
            variable=variable,
        )
        operands = [_generic(builder, access.args[0], space)]
        if variable is not None:
            start = builder.op(Op.ADDRESS, to=variable.space.address_type, attrs=Attrs(variable=variable))
            operands.append(_generic(builder, start, variable.space))
        if access.op is Op.STORE and site.space in (Space.SHARED, Space.GENERIC):
            operands += _words(builder, access.args[1:])[:_MOST_WORDS]
        self._checks[access] = self._sites.emit(builder, site, *operands), site


def check_matrix_rows(function: Function, sites: Sites) -> None:
    """`ldmatrix` and `stmatrix` need whole rows to be aligned, which checks of their elements do not show."""

    def rule(builder: Builder, instr: Instr) -> None:
        fragment, space = instr.attrs.fragment, instr.attrs.space
        if fragment is None or (fragment.bits, fragment.columns) != _MATRIX_ROW:
            return
        gives_row = builder.op(Op.ULT, builder.special(Special.LANE), fragment.rows)
        row = builder.op(Op.SELECT, gives_row, _generic(builder, instr.args[0], space), 0)
        sites.emit(
            builder, Site(Event.MATRIX_ROW, instr.line, space, fragment.bits * fragment.columns // 8), row
        )

    rewrite(function, rule)


def _bounds_apply(variable: Variable, space: Space) -> bool:
    has_size = variable.size > 0 or variable.dynamic
    return variable.is_bounded and has_size and space in (Space.GENERIC, variable.space)


def _size(access: Instr) -> int:
    return sum(value.type.size for value in access.results or access.args[1:])


def _strength(access: Instr) -> Strength:
    attrs = access.attrs
    if access.op not in _EVENTS:
        return Strength.ATOMIC
    if attrs.ordering is Ordering.WEAK:
        return Strength.PLAIN
    is_volatile = attrs.ordering is Ordering.RELAXED and attrs.scope is Scope.SYSTEM
    return Strength.VOLATILE if is_volatile else Strength.ATOMIC


def _is_provably_good(access: Instr, parameter_size: int) -> bool:
    """Whether it is at a fixed place in memory that no other thread writes. Parameters usually are."""
    space, address, size = access.attrs.space, access.args[0], _size(access)
    if space not in _UNSHARED:
        return False
    if isinstance(address, Const):
        return space is Space.PARAM and address.bits % size == 0 and address.bits + size <= parameter_size
    source, offset = address.instr, 0
    if source is not None and source.op is Op.ADD and isinstance(step := source.args[1], Const):
        source, offset = source.args[0].instr, step.bits
    variable = source.attrs.variable if source is not None else None
    if variable is None or variable.space is not space:
        return False
    return variable.align % size == 0 and offset % size == 0 and offset + size <= variable.size


def _generic(builder: Builder, address: Value, space: Space) -> Value:
    if space in (Space.GENERIC, Space.GLOBAL):
        return address
    return builder.op(Op.TO_GENERIC, address, attrs=Attrs(space=space))


def _words(builder: Builder, values: list[Value]) -> list[Value]:
    """The values as they will lie in memory."""
    words: list[Value] = []
    for position, value in enumerate(values):
        bits = builder.resize(builder.bitcast(value, INT_OF_WIDTH[value.type.bits]), Type.I64)
        offset = position * value.type.size % _WORD_SIZE
        if offset:
            bits = builder.op(Op.OR, words.pop(), builder.op(Op.SHL, bits, 8 * offset))
        words.append(bits)
    return words
