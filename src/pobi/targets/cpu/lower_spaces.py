"""Maps address spaces onto the host's one flat memory.

Shared, constant and param addresses stay offsets from the start of their area. A local address becomes
an offset into the area that holds the local memory of all the block's threads.

Unless the kernel makes generic pointers to it, local memory is interleaved as on a GPU: one granule of
each lane in turn. Lanes that use the same offset then make one vector access instead of a gather.
"""

from pobi.ir.builder import Builder
from pobi.ir.layout import Layout
from pobi.ir.nodes import Attrs, Const, Function, Instr, Value, Variable
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.passes.lower_calls import LocalMemory
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Space, Special, Type

# Stand-ins whose addresses the launch supplies.
AREA_STARTS = {
    space: Variable(f"{space}.start", Space.GLOBAL, 0, 1)
    for space in (Space.SHARED, Space.LOCAL, Space.CONSTANT, Space.PARAM)
}
CONSTANTS_END = Variable("constant.end", Space.GLOBAL, 0, 1)


class SpaceLowering:
    def __init__(
        self, shared: Layout, local: LocalMemory, params_size: int, width: int, warps_overlap: bool
    ) -> None:
        """Unless `warps_overlap` in time, each warp reuses the local memory of the one before."""
        self._shared = shared
        self._local = local
        self._params_size = params_size
        self._width = width
        self._warps_overlap = warps_overlap
        self._granule = 0

    def run(self, function: Function) -> bool:
        local = [instr for instr in function.instructions() if instr.attrs.space is Space.LOCAL]
        if local and not any(instr.op in (Op.TO_GENERIC, Op.FROM_GENERIC) for instr in local):
            self._granule = max((_accessed_type(i).size for i in local if i.op in MEMORY_ACCESSES), default=1)
            _split_local_vectors(function)
        return rewrite(function, self._lower)

    def _lower(self, builder: Builder, instr: Instr) -> Value | None:
        space, variable = instr.attrs.space, instr.attrs.variable
        if variable is not None and variable.space is not Space.GLOBAL:
            return Const(Type.I32, self._shared.offsets.get(variable, variable.place))
        if instr.op is Op.TO_GENERIC:
            offset = builder.resize(instr.args[0], Type.I64, signed=True)
            return builder.op(Op.ADD, self._start(builder, space), offset)
        if instr.op is Op.FROM_GENERIC:
            return builder.resize(builder.op(Op.SUB, instr.args[0], self._start(builder, space)), Type.I32)
        if instr.op is Op.IN_SPACE:
            return self._contains(builder, space, instr.args[0])
        if instr.op in MEMORY_ACCESSES and space is Space.LOCAL:
            instr.args[0] = self._local_offset(builder, instr.args[0], _accessed_type(instr).size)
        return None

    def _start(self, builder: Builder, space: Space) -> Value:
        start = _address(builder, AREA_STARTS[space])
        if space is not Space.LOCAL:
            return start
        own = builder.op(Op.MUL, builder.resize(self._thread(builder), Type.I64), self._size(builder, space))
        return builder.op(Op.ADD, start, own)

    def _size(self, builder: Builder, space: Space) -> Value:
        if space is Space.SHARED:
            dynamic = builder.resize(builder.special(Special.DYNAMIC_SHARED_SIZE), Type.I64)
            return builder.op(Op.ADD, dynamic, self._shared.size)
        if space is Space.CONSTANT:
            return builder.op(Op.SUB, _address(builder, CONSTANTS_END), self._start(builder, space))
        if space is Space.LOCAL and self._local.recursive:
            return builder.resize(builder.special(Special.LOCAL_SIZE), Type.I64)
        return Const(Type.I64, self._local.size if space is Space.LOCAL else self._params_size)

    def _contains(self, builder: Builder, space: Space, address: Value) -> Value:
        if space is Space.GLOBAL:
            private = [self._contains(builder, other, address) for other in (Space.SHARED, Space.LOCAL)]
            return builder.invert(builder.op(Op.OR, *private))
        offset = builder.op(Op.SUB, address, self._start(builder, space))
        return builder.op(Op.ULT, offset, self._size(builder, space))

    def _thread(self, builder: Builder) -> Value:
        thread = builder.special(Special.THREAD)
        return thread if self._warps_overlap else builder.op(Op.AND, thread, self._width - 1)

    def _local_offset(self, builder: Builder, offset: Value, access_size: int) -> Value:
        size = builder.resize(self._size(builder, Space.LOCAL), Type.I32)
        if not self._granule:
            return builder.op(Op.ADD, builder.op(Op.MUL, self._thread(builder), size), offset)
        lane = builder.op(Op.AND, builder.special(Special.THREAD), self._width - 1)
        warp_start = builder.op(Op.MUL, builder.op(Op.AND, self._thread(builder), -self._width), size)
        own_start = builder.op(Op.ADD, warp_start, builder.op(Op.MUL, lane, self._granule))
        if access_size == self._granule:
            return builder.op(Op.ADD, own_start, builder.op(Op.MUL, offset, self._width))
        row = builder.op(Op.MUL, builder.op(Op.AND, offset, -self._granule), self._width)
        return builder.op(
            Op.ADD, own_start, builder.op(Op.ADD, row, builder.op(Op.AND, offset, self._granule - 1))
        )


def _address(builder: Builder, variable: Variable) -> Value:
    return builder.op(Op.ADDRESS, to=Type.I64, attrs=Attrs(variable=variable))


def _accessed_type(instr: Instr) -> Type:
    return (instr.results or instr.args[1:])[0].type


def _split_local_vectors(function: Function) -> None:
    for block in function.blocks:
        builder = Builder(function, block)
        instrs, block.instrs = block.instrs, []
        for instr in instrs:
            if instr.attrs.space is not Space.LOCAL or instr.op not in (Op.LOAD, Op.STORE):
                block.instrs.append(instr)
                continue
            for index, element in enumerate(instr.results or instr.args[1:]):
                address = builder.op(Op.ADD, instr.args[0], index * element.type.size)
                if instr.op is Op.STORE:
                    builder.emit(Op.STORE, [address, element], attrs=instr.attrs)
                else:
                    element.instr = builder.emit(Op.LOAD, [address], attrs=instr.attrs)
                    element.instr.results = [element]
