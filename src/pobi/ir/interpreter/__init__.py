"""The reference interpreter: the oracle that targets and passes are tested against.

Blocks run one after another, in increasing order. Within a block each thread has its own position,
as on sm_70 and later, and the threads at one position run an instruction together as NumPy arrays.
"""

from collections.abc import Sequence
from itertools import product

from pobi.ir.interface import Dim3
from pobi.ir.interpreter.block import BlockRun
from pobi.ir.interpreter.launch import AccessError, KernelFault, Launch
from pobi.ir.nodes import Program
from pobi.ir.semantics import Array

__all__ = ["AccessError", "KernelFault", "run"]


def run(
    program: Program,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    params: bytes,
    *,
    global_addresses: Sequence[int] = (),
    constants: tuple[int, int] = (0, 0),
    dynamic_shared_size: int = 0,
    buffers: Sequence[Array] | None = None,
) -> str:
    """Run the kernel and return what it printed.

    Global addresses are those of the host: pointers in `params`, each global variable's address by its
    slot, and the constant bank's address and size. If `buffers` lists the arrays that the kernel may
    use, any other global access raises AccessError; otherwise a wild one can crash the process.
    A trap or a deadlock raises KernelFault.
    """
    launch = Launch(
        program, _dim3(grid), _dim3(block), params, global_addresses, constants, dynamic_shared_size, buffers
    )
    for z, y, x in product(*map(range, reversed(launch.grid))):
        BlockRun(launch, (x, y, z)).run()
    return launch.output


def _dim3(shape: int | Sequence[int]) -> Dim3:
    x, y, z, *_ = (shape, 1, 1) if isinstance(shape, int) else (*shape, 1, 1)
    return x, y, z
