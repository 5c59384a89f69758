"""A kernel as a GPU target receives it, and as it hands it back."""

from dataclasses import dataclass

from pobi.ir.interface import Dim3
from pobi.ir.nodes import Function
from pobi.targets.gpu import abi


@dataclass(frozen=True)
class Kernel:
    """One reducible function, whose loops are as `normalize_loops` leaves them.

    It has no calls, services, traps, variables, stack operations or named barriers. What remains:

    - Accesses to global memory, and to shared and local memory at offsets from 0. Generic ones, and the
      operations on generic addresses, only if the hardware has them.
    - Loads of the param space, which is the by-value argument: `GpuLaunch`, then the parameters.
    - The specials `BLOCK_X` to `BLOCK_Z`. With `LINEAR_BLOCK` also `THREAD`, and else `THREAD_X`
      to `THREAD_Z`.
    - `BARRIER`, which lanes in lockstep reach together. Unless barriers ignore exits, all the
      block's threads do.
    - With lanes in lockstep: `BALLOT`, `SHUFFLE`, `WARP_SYNC` and `ACTIVE_MASK`, among the lanes of the
      caller's 32 that are there. Lanes must have met again wherever a structured program's would have.
    - `PAUSE`, which is only a hint, and cells.
    - Whatever else `Hardware.is_native` picked, and the operations that have no expansion.
    """

    name: str
    function: Function
    block: Dim3 | None
    max_threads: int
    flags: abi.ImageFlags
    argument_size: int
    shared_size: int
    has_dynamic_shared: bool
    local_size: int
    mode: str  # how threads that wait for each other are run: see `convergence.py`


@dataclass(frozen=True)
class CompiledKernel:
    kernel: Kernel
    code: bytes  # what the vendor's runtime loads

    @property
    def image(self) -> bytes:
        kernel = self.kernel
        header = abi.GpuImageHeader(
            magic=abi.MAGIC,
            code_size=len(self.code),
            flags=kernel.flags,
            argument_size=kernel.argument_size,
            shared_size=kernel.shared_size,
            local_size=kernel.local_size,
        )
        return bytes(header) + self.code
