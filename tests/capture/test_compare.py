import numpy as np
import pytest

from pobi.capture.compare import compare_memory
from pobi.capture.elements import Segment, kernel_layout
from pobi.capture.memory import Region
from pobi.decompiler import c_types
from pobi.decompiler.usage import Usage
from pobi.ptx import PtxModule
from tests.decompiler.round_trip import compile_cuda


@pytest.mark.parametrize(("first", "agrees"), [(1.1e-20, True), (0.01, False)])
def test_a_launch_that_rewrites_its_results_is_judged_by_their_size(first, agrees):
    expected, got = (np.array([each, 1, 2, 3], np.float32).view(np.uint8) for each in (1e-20, first))
    layout = {0: [Segment(0, "out", c_types.FLOAT, is_rounded=True)]}
    difference = compare_memory([Region(0, expected)], [expected], [got], layout).difference
    assert (difference == "") == agrees


@pytest.mark.parametrize(
    ("result", "is_rounded"), [("tanhf(x * 3)", True), ("sinf(x)", True), ("__int_as_float(bits ^ 5)", False)]
)
def test_a_float_whose_sign_is_set_by_bits_is_still_rounded(result, is_rounded, tmp_path):
    (tmp_path / "k.cu").write_text(f"""extern "C" __global__ void k(float* out, float x) {{
      int bits = __float_as_int(x * 3);
      *out = {result};
    }}""")
    usage = Usage(PtxModule([compile_cuda(tmp_path / "k.cu")]).translate("k"))
    [segment] = kernel_layout(usage, (256).to_bytes(12, "little"), [Region(256, np.zeros(4, np.uint8))])[256]
    assert segment.is_rounded == is_rounded
