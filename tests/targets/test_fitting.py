"""What the compiler gains from knowing a launch. `test_random_indices.py` checks the results."""

import struct

import pytest

from pobi.ir.parser import parse_program
from pobi.ir.passes import fix_arguments
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import CpuOptions
from pobi.targets.cpu.remarks import Cost

# `%index` is worked out from the thread's number `%i` and the argument `%n`, and that word is copied.
COPY = """
kernel @k(u64, u32, u32) {{
  %in: i64 = load.param 0
  %n: i32 = load.param 8
  %added: i32 = load.param 12
  %t = special.thread_x
  %block = special.block_x
  %first = mul %block, 64
  %i = add %first, %t
  {index}
  %wide: i64 = sext %index
  %offset = mul %wide, 4
  %address = add %in, %offset
  %x: i32 = load.global %address !1
  %y = add %x, %added
  %own: i64 = sext %i
  %place = mul %own, 4
  %to = add %in, %place
  store.global %to, %y !2
  exit
end:
  exit
}}"""

BOUNDED = "%inside = slt %i, %n\n branch %inside, body, end !3\nbody:\n %index = add %i, 0"


def compile_copy(index, n=None, blocks=10):
    """With no `n`, as for a kernel's first launches."""
    program, stages = parse_program(COPY.format(index=index)), {}
    if n is not None:
        fix_arguments.run(program, dict(enumerate(struct.pack("<QII", 1 << 45, n, 7))))
    options = CpuOptions("avx2", (64, 1, 1), grid=None if n is None else (blocks, 1, 1))
    compiled = compile_kernel(program, options, stages.__setitem__)
    return [remark.cost for remark in compiled.remarks()], stages


def test_only_what_steers_the_kernel_is_fixed():
    program = parse_program(COPY.format(index="%index = mul %i, %n"))
    needed = fix_arguments.run(program, dict(enumerate(struct.pack("<QII", 1 << 45, 3, 7))))
    assert needed == {8: 3, 9: 0, 10: 0, 11: 0}


def test_a_field_is_counted_on_though_the_load_that_steers_is_merged_into_another():
    index = """%has_log = ne %added, 0
        branch %has_log, log, use
      log:
        %logged: i32 = load.param 8
        store.global %in, %logged
        jump use
      use:
        %index: i32 = load.param 8"""
    program = parse_program(COPY.replace("%n: i32 = load.param 8", "").format(index=index))
    assert fix_arguments.run(program, dict(enumerate(struct.pack("<QII", 1 << 45, 3, 7))))[8] == 3


@pytest.mark.parametrize(
    ("n", "costs"), [(None, [Cost.GATHER]), (1, []), (0, []), (2, []), (100, [Cost.GATHER])]
)
def test_a_known_stride_needs_no_gather(n, costs):
    found, stages = compile_copy("%index = mul %i, %n", n)
    assert found == costs
    assert ("gather" in stages["assembly"]) == (n is None)


def test_a_bound_that_the_grid_fits_is_not_tested():
    assert compile_copy(BOUNDED)[0] == [Cost.DIVERGENCE]
    costs, stages = compile_copy(BOUNDED, 640)
    assert (costs, stages["fit_grid"].count("store")) == ([], 1)


def test_only_the_last_block_tests_a_bound_that_falls_within_it():
    costs, stages = compile_copy(BOUNDED, 630)
    assert (costs, stages["fit_grid"].count("store")) == ([Cost.DIVERGENCE], 2)
    assert "ule %0, 8" in stages["fit_grid"].replace("%1", "%0")


def test_a_reciprocal_becomes_a_division_so_that_a_row_is_one_load():
    index = "%high = umul_high %i, %n\n %sum = add %high, %i\n %index = lshr %sum, 9"
    _, stages = compile_copy(index, 0x55555556, blocks=1000)
    assert ", 384" in stages["fit_grid"]
    assert "gather" not in stages["assembly"]


def test_an_array_of_structures_is_loaded_and_shuffled():
    index = "%row = lshr %t, 2\n %column = and %t, 3\n %start = mul %row, 9\n %index = add %start, %column"
    costs, stages = compile_copy(index)
    assert costs == [Cost.PATTERN]
    assert "gather" not in stages["assembly"]


@pytest.mark.parametrize(("start", "following"), [("%t", "add %k, 64"), ("8", "mul %k, 2")])
def test_a_loop_whose_trips_are_known_is_gone(start, following):
    index = f"""jump loop({start})
      loop(%k: i32):
        %next = {following}
        %more = slt %next, %n
        branch %more, loop(%next), done
      done:
        %index = add %k, 0"""
    assert "branch" in compile_copy(index)[1]["simplify"]
    assert "branch" not in compile_copy(index, 60)[1]["fit_grid"]
