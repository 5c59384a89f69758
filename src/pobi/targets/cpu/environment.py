"""What a kernel learns from its launch, read from the structures of the ABI."""

from pobi.ir.interface import Dim3
from pobi.ir.nodes import Variable
from pobi.ir.types import WARP_SIZE, Space, Special
from pobi.targets.cpu.abi import KernelLaunch, KernelWorkspace
from pobi.targets.cpu.lower_spaces import AREA_STARTS, CONSTANTS_END
from pobi.targets.llvm.writer import I32, I64, PTR, Kind, Val, Writer

_BLOCK_INDEX = (Special.BLOCK_X, Special.BLOCK_Y, Special.BLOCK_Z)
_BLOCK_DIM = (Special.BLOCK_DIM_X, Special.BLOCK_DIM_Y, Special.BLOCK_DIM_Z)
_GRID_DIM = (Special.GRID_DIM_X, Special.GRID_DIM_Y, Special.GRID_DIM_Z)
_LAUNCH_FIELDS = {
    **{special: KernelLaunch.block.offset + 4 * axis for axis, special in enumerate(_BLOCK_DIM)},
    **{special: KernelLaunch.grid.offset + 4 * axis for axis, special in enumerate(_GRID_DIM)},
    Special.PROCESSOR_COUNT: KernelLaunch.processor_count.offset,
    Special.DYNAMIC_SHARED_SIZE: KernelLaunch.dynamic_shared_size.offset,
    Special.LOCAL_SIZE: KernelLaunch.local_size.offset,
    Special.GRID_ID_LOW: KernelLaunch.grid_id.offset,
    Special.GRID_ID_HIGH: KernelLaunch.grid_id.offset + 4,
    Special.GRID_WORKSPACE_LOW: KernelLaunch.grid_workspace.offset,
    Special.GRID_WORKSPACE_HIGH: KernelLaunch.grid_workspace.offset + 4,
}
_SPACE_STARTING_AT = {variable: space for space, variable in AREA_STARTS.items()}


def specials_of_warp(width: int) -> set[Special]:
    """Those that differ between the warps of a block."""
    return {Special.THREAD, Special.WARP} | ({Special.LANE} if width < WARP_SIZE else set())


class Environment:
    """Create it while the writer is in the entry block of a function with the ABI's parameters."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._launch, self._workspace, *self._block_index = writer.params[:5]
        self._globals = self._field(PTR, self._launch, KernelLaunch.globals.offset)
        self.areas = {
            Space.SHARED: self._field(PTR, self._workspace, KernelWorkspace.shared.offset),
            Space.LOCAL: self._field(PTR, self._workspace, KernelWorkspace.local.offset),
            Space.CONSTANT: self._field(PTR, self._launch, KernelLaunch.constants.offset),
            Space.PARAM: self._field(PTR, self._launch, KernelLaunch.params.offset),
        }

    def thread_count(self, block: Dim3 | None) -> Val | int:
        if block:
            return block[0] * block[1] * block[2]
        x, y, z = (self._field(I32, self._launch, _LAUNCH_FIELDS[special]) for special in _BLOCK_DIM)
        return self._writer.op("mul", self._writer.op("mul", x, y), z)

    def resumes(self) -> Val:
        """Whether this call goes on with a block that was paused."""
        flag = self._writer.load(I32, self._writer.offset(self._workspace, KernelWorkspace.resumes.offset))
        return self._writer.compare("ne", flag, 0)

    def special(self, special: Special, first_thread: Val) -> Val:
        """The value in the warp's first lane."""
        if special in _BLOCK_INDEX:
            return self._block_index[_BLOCK_INDEX.index(special)]
        if special is Special.PROCESSOR:
            return self._field(I32, self._workspace, KernelWorkspace.processor.offset)
        if special is Special.THREAD:
            return first_thread
        if special in (Special.LANE, Special.WARP):
            return self._writer.op("urem" if special is Special.LANE else "udiv", first_thread, WARP_SIZE)
        return self._field(I32, self._launch, _LAUNCH_FIELDS[special])

    def address(self, variable: Variable) -> Val:
        writer = self._writer
        if variable is CONSTANTS_END:
            size = self._field(I32, self._launch, KernelLaunch.constants_size.offset)
            return writer.cast("ptrtoint", writer.offset(self.areas[Space.CONSTANT], size), "i64")
        if variable in _SPACE_STARTING_AT:
            return writer.cast("ptrtoint", self.areas[_SPACE_STARTING_AT[variable]], "i64")
        return self._field(I64, self._globals, 8 * variable.place)

    def _field(self, kind: Kind, structure: Val, offset: int) -> Val:
        return self._writer.load(kind, self._writer.offset(structure, offset), kind.size, invariant=True)
