"""Small kernels for the tests of the emulator itself."""

import io

from elftools.elf.elffile import ELFFile

from pobi.ptx import PtxModule
from pobi.targets.amdgpu.compiler import compile_kernel
from pobi.targets.gpu import abi
from pobi.targets.gpu.options import GpuOptions
from tests.ptx.harness import kernel

STORE_THREAD = "st.global.u32 [%mine], %t;"
WAIT_FOR_FIRST_WORD = """
wait:
  ld.volatile.global.u32 %r0, [%out];
  setp.eq.u32 %p0, %r0, 0;
  @%p0 bra wait;
  st.global.u32 [%mine+4], %r0;"""


def compiled(body, block=32, target="gfx1100", declarations=""):
    program = PtxModule([kernel(body, declarations)]).translate("k")
    return compile_kernel(program, target, GpuOptions((block, 1, 1)))


def patched(code, symbol, offset, content):
    """The code object with other bytes at an offset from "entry" or "descriptor"."""
    elf = ELFFile(io.BytesIO(code))
    name = {"entry": abi.ENTRY, "descriptor": f"{abi.ENTRY}.kd"}[symbol]
    [found] = elf.get_section_by_name(".dynsym").get_symbol_by_name(name)
    start = next(elf.address_offsets(found["st_value"])) + offset
    return code[:start] + content + code[start + len(content) :]
