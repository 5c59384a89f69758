"""Makes a kernel tell the runtime of each access and each wait, so that the runtime can check them."""

from pobi.ir.nodes import Function, Program
from pobi.ir.ops import Op
from pobi.ir.passes import lower_matrix
from pobi.ir.sanitizer.accesses import AccessChecks, check_matrix_rows
from pobi.ir.sanitizer.services import check_services
from pobi.ir.sanitizer.sites import Sites
from pobi.ir.sanitizer.waits import announce_waits, has_warp_waits


class Sanitizer:
    """Works in two steps, around the passes that must see the accesses as they were written."""

    def __init__(self) -> None:
        self.sites = Sites()
        self._accesses = AccessChecks(self.sites)

    def begin(self, program: Program) -> None:
        """Run this after inlining, while local variables still have names."""
        for function in program.functions.values():
            check_matrix_rows(function, self.sites)
            lower_matrix.run(function, keep=lambda instr: instr.op is Op.MMA)
            self._accesses.insert(function, program.interface.parameter_size)

    def finish(self, kernel: Function) -> bool:
        """Run this after `mark_polling`."""
        announce_waits(kernel, self.sites)
        self._accesses.enforce(kernel)
        check_services(kernel, self.sites)
        return True


def needs_general_mode(kernel: Function) -> bool:
    """In lockstep, a warp operation goes ahead without members that will never come."""
    return has_warp_waits(kernel)
