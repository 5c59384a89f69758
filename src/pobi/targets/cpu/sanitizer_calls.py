"""Calls the sanitizer once for all the lanes of a warp, as `native/core/kernel_abi.h` describes."""

from pobi.ir.nodes import Instr
from pobi.targets.cpu.frame import CACHE_LINE
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.writer import I8, I64, VOID, Val, Variable

_MOST_OPERANDS = 4


class SanitizerCalls:
    def __init__(self, warp: Warp, first_thread: Variable) -> None:
        self._warp = warp
        self._first_thread = first_thread
        self._buffer: Val | None = None

    def write(self, instr: Instr) -> list[Val]:
        warp, writer = self._warp, self._warp.writer
        row = I64.times(warp.width)
        if self._buffer is None:
            self._buffer = writer.alloca(I8.times(_MOST_OPERANDS * row.size), CACHE_LINE)
        site, *operands = instr.args
        for position, operand in enumerate(operands):
            writer.store(warp.vector(operand), writer.offset(self._buffer, position * row.size), CACHE_LINE)
        writer.call(
            "pobi_sanitize", VOID, warp.scalar(site), self._first_thread.get(), warp.mask, self._buffer
        )
        return [writer.emit(row, f"freeze {writer.load(row, self._buffer, CACHE_LINE)}")]
