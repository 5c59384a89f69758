"""Fits a kernel to one launch, whose grid, block and some of whose arguments are known.

After `regroup` or `order_in_strips` the kernel must be launched with the grid that `regrouped_grid` or
`grid_of_strips` gives. Each thread still sees the indices that it had.
"""

from collections.abc import Callable, Iterator, Mapping

from pobi.ir.builder import Builder
from pobi.ir.edit import sees_warps
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Const, Instr, Program, Value
from pobi.ir.ops import BARRIERS, NAMED_BARRIERS, Op
from pobi.ir.passes import simplify
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Ordering, Space, Special, Type

_THREAD = (Special.THREAD_X, Special.THREAD_Y, Special.THREAD_Z)
_BLOCK = (Special.BLOCK_X, Special.BLOCK_Y, Special.BLOCK_Z)
_BLOCK_DIM = (Special.BLOCK_DIM_X, Special.BLOCK_DIM_Y, Special.BLOCK_DIM_Z)
_GRID_DIM = (Special.GRID_DIM_X, Special.GRID_DIM_Y, Special.GRID_DIM_Z)
_PLACE_IN_BLOCK = (Special.THREAD, Special.LANE, Special.WARP)
_MAY_WAIT = (Op.FENCE, Op.PAUSE, Op.COMPARE_SWAP)


def blocks_are_independent(program: Program) -> bool:
    """Whether no block can wait for another, so that they may start in any order."""
    return not any(
        instr.op in _MAY_WAIT
        or (instr.op in (Op.LOAD, Op.STORE) and instr.attrs.ordering is not Ordering.WEAK)
        for instr in _instructions(program)
    )


def threads_are_independent(program: Program) -> bool:
    """Whether a thread cannot tell which others share its block or its warp."""
    shares_memory = any(variable.space is Space.SHARED for variable in program.variables)
    meets = any(instr.op in BARRIERS | NAMED_BARRIERS for instr in _instructions(program))
    knows_warps = any(map(sees_warps, program.functions.values())) or _asks_for(program, *_PLACE_IN_BLOCK)
    return blocks_are_independent(program) and not (shares_memory or meets or knows_warps)


def fix_parameters(program: Program, known: Mapping[int, bytes]) -> None:
    """`known` has the bytes of scalars, by their offsets."""
    replacements: dict[Value, Value] = {}
    simplify.run(program.kernel)
    for load in program.kernel.instructions():
        if load.op is Op.LOAD and load.attrs.space is Space.PARAM and isinstance(load.args[0], Const):
            for place, value in enumerate(load.results):
                data = known.get(load.args[0].bits + place * value.type.size, b"")
                if len(data) == value.type.size:
                    replacements[value] = Const(value.type, int.from_bytes(data, "little"))
    program.kernel.replace(replacements)


def fix_shape(program: Program, grid: Dim3, block: Dim3) -> None:
    sizes = dict(zip(_GRID_DIM + _BLOCK_DIM, grid + block, strict=True))
    _replace_specials(
        program, lambda _, special: Const(Type.I32, sizes[special]) if special in sizes else None
    )


def regrouped_grid(grid: Dim3, block: Dim3, new_block: Dim3) -> Dim3:
    x, y, z = (-(-blocks * old // new) for blocks, old, new in zip(grid, block, new_block, strict=True))
    return x, y, z


def regroup(program: Program, grid: Dim3, block: Dim3, new_block: Dim3) -> None:
    """Puts the same threads into blocks of another shape. They must be independent, and the shape fixed."""

    def in_grid(builder: Builder, axis: int) -> Value:
        first = builder.op(Op.MUL, builder.special(_BLOCK[axis]), new_block[axis])
        return builder.op(Op.ADD, first, builder.special(_THREAD[axis]))

    def old_index(builder: Builder, special: Special) -> Value | None:
        if special not in _THREAD + _BLOCK:
            return None
        axis = (_THREAD + _BLOCK).index(special) % 3
        return builder.op(Op.UDIV if special in _BLOCK else Op.UREM, in_grid(builder, axis), block[axis])

    _replace_specials(program, old_index)
    for function in program.functions.values():
        simplify.run(function)
        rewrite(function, _rejoin)
    for axis, (blocks, old, new) in enumerate(zip(grid, block, new_block, strict=True)):
        if blocks * old % new:
            builder = Builder(program.kernel)
            _start_only_if(builder, builder.op(Op.ULT, in_grid(builder, axis), blocks * old))


def grid_of_strips(grid: Dim3, width: int) -> Dim3:
    return width, grid[1], -(-grid[0] // width)


def order_in_strips(program: Program, grid: Dim3, width: int) -> None:
    """Runs a flat grid in upright strips of `width` blocks, so that what rows share is still cached."""

    def column(builder: Builder) -> Value:
        first = builder.op(Op.MUL, builder.special(Special.BLOCK_Z), width)
        return builder.op(Op.ADD, first, builder.special(Special.BLOCK_X))

    def old_index(builder: Builder, special: Special) -> Value | None:
        if special is Special.BLOCK_X:
            return column(builder)
        return Const(Type.I32, 0) if special is Special.BLOCK_Z else None

    _replace_specials(program, old_index)
    if grid[0] % width:
        builder = Builder(program.kernel)
        _start_only_if(builder, builder.op(Op.ULT, column(builder), grid[0]))


def _instructions(program: Program) -> Iterator[Instr]:
    return (instr for function in program.functions.values() for instr in function.instructions())


def _asks_for(program: Program, *specials: Special) -> bool:
    return any(instr.op is Op.SPECIAL and instr.attrs.special in specials for instr in _instructions(program))


def _replace_specials(program: Program, value_of: Callable[[Builder, Special], Value | None]) -> None:
    def rule(builder: Builder, instr: Instr) -> Value | None:
        return value_of(builder, instr.attrs.special) if instr.op is Op.SPECIAL else None

    for function in program.functions.values():
        rewrite(function, rule)


def _rejoin(_: Builder, instr: Instr) -> Value | None:
    """`i / n * n + i % n` is `i`, which is what most kernels make of their indices."""
    for whole, rest in (instr.args, instr.args[::-1]) if instr.op is Op.ADD else ():
        product, remainder = whole.instr, rest.instr
        if product is None or remainder is None or remainder.op is not Op.UREM:
            continue
        quotient = product.args[0].instr if product.op in (Op.MUL, Op.SHL) else None
        is_same_division = quotient and quotient.op is Op.UDIV and quotient.args == remainder.args
        if is_same_division and isinstance(product.args[1], Const) and _factor(product) == remainder.args[1]:
            return remainder.args[0]
    return None


def _factor(product: Instr) -> Const:
    operand = product.args[1]
    assert isinstance(operand, Const)
    return operand if product.op is Op.MUL else Const(operand.type, 1 << min(operand.bits, 64))


def _start_only_if(builder: Builder, condition: Value) -> None:
    """Makes the builder's block the kernel's entry."""
    kernel, leaving = builder.function, Builder(builder.function)
    leaving.emit(Op.EXIT, [])
    builder.branch(condition, kernel.entry, leaving.block)
    kernel.blocks.remove(builder.block)
    kernel.blocks.insert(0, builder.block)
