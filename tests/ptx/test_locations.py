"""From an IR instruction back to its PTX line and its CUDA source."""

import pytest

from pobi.ir.ops import Op
from pobi.ptx import Location, PtxModule, SourcePosition
from tests.ptx.harness import HEADER

CALLER = f"""{HEADER}.extern .func poke(.param .u64 p);
.visible .entry k(.param .u64 out) {{
  .reg .b64 %a;
  ld.param.u64 %a, [out];
  .loc 1 4 3
  .loc 2 20 5, function_name $outer, inlined_at 1 4 3
  .loc 2 10 7, function_name $outer+6, inlined_at 2 20 5
  st.u32 [%a], 1;
  .loc 1 0 0
  st.u32 [%a], 2;
  .pragma "nounroll";
  call poke, (%a);
}}
.file 1 "/work/\\346\\226\\207 件.cu", 1700000000, 512
.file 2 "/include" "poke.h"
.section .debug_str {{
$outer:
.b8 111,117,116,101,114,0
.b8 105,110,0
}}
"""
CALLEE = f"""{HEADER}.file 1 "C:\\\\poke.cu"
.visible .func poke(.param .u64 p) {{
  .reg .b64 %a;
  .loc 1 7 1
  ld.param.u64 %a, [p];
  st.u32 [%a], 3;
}}
"""


def stores(module):
    functions = module.translate("k").functions.values()
    found = (instr for function in functions for instr in function.instructions() if instr.op is Op.STORE)
    return [module.locate(instr.line) for instr in found]


@pytest.mark.parametrize("save", [str, str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_inlined_and_linked_code(save):
    inlined = (
        SourcePosition("/include/poke.h", 10, 7, "in"),
        SourcePosition("/include/poke.h", 20, 5, "outer"),
        SourcePosition("/work/文 件.cu", 4, 3, "k"),
    )
    assert stores(PtxModule([save(CALLER), save(CALLEE)])) == [
        Location(0, 11, inlined),
        Location(0, 13, ()),
        Location(1, 9, (SourcePosition("C:\\poke.cu", 7, 1, "poke"),)),
    ]


def test_an_unknown_line_has_no_position():
    assert PtxModule([CALLER, CALLEE]).locate(0) == Location(0, 0, ())


@pytest.mark.parametrize("flag", ["-lineinfo", pytest.param("-G", marks=pytest.mark.full)])
def test_compilers_name_the_line_of_a_store(build_cuda, tmp_path, flag):
    source = tmp_path / "内核 one.cu"
    source.write_text('extern "C" __global__ void k(int* p) {\n\n  p[threadIdx.x] = 1;\n}\n')
    module = PtxModule([build_cuda(source, tmp_path / "k.ptx", "-ptx", flag).read_bytes()])
    position = stores(module)[-1].positions[0]
    assert (position.file, position.line) == (str(source), 3)
