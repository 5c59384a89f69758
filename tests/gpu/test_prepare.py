"""What `prepare` leaves must compute the same as the original, and take the fastest mode that is right."""

from dataclasses import replace

import pytest

from pobi.ir import interpreter
from pobi.ir.ops import Op
from pobi.ir.parser import parse_program
from pobi.ir.types import Space
from pobi.targets.gpu.options import GpuOptions
from pobi.targets.gpu.prepare import prepare
from tests.support import gpu
from tests.support.random_kernels import generate
from tests.targets.test_cases import CASES, output_of

SUB_GROUPS = replace(gpu.BARE_HARDWARE, lockstep=32)
WAVE32 = replace(SUB_GROUPS, barriers_ignore_exits=True, has_generic_addresses=True)
WAVE64 = replace(WAVE32, lockstep=64)


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
@pytest.mark.sampled(3)
def test_cases_agree_with_the_interpreter(case, general):
    expected, _ = output_of(interpreter.run, case.read_text())
    actual, _ = output_of(gpu.interpret, case.read_text(), general=general)
    assert actual == expected


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(n, marks=pytest.mark.full) for n in range(12, 100))]
)
def test_random_kernels_agree_with_the_interpreter(seed):
    kernel = generate(seed)
    buffers = kernel.buffers()
    gpu.interpret(
        kernel.translate(), kernel.grid, kernel.block, kernel.params(buffers), specialize=seed % 3 > 0
    )
    assert not kernel.difference(buffers, kernel.interpret())


def prepared(body, hardware):
    text = f"""
    shared @tile size 512 align 4
    kernel @k(u64, u32) {{
      %out: i64 = load.param 0
      %n: i32 = load.param 8
      %thread = special.thread_x
      {body}
    }}"""
    return prepare(parse_program(text), GpuOptions((128, 1, 1)), hardware)


def guarded(condition, inside, otherwise=""):
    return f"""
      %taken = {condition}
      branch %taken, inside, outside
    inside:
      {inside}
      exit
    outside:
      {otherwise}
      exit"""


STORE = "store.global %out, %thread"
SHUFFLE = "%x = shuffle -1, %thread, 3 \n store.global %out, %x"
SHUFFLE_AGAIN = SHUFFLE.replace("%x", "%y")


@pytest.mark.parametrize(
    ("body", "modes"),
    [
        (guarded("ult 5, %n", "barrier", STORE), "direct direct direct direct"),
        (guarded("ult %thread, %n", "barrier"), "block block direct direct"),
        (guarded("ult %thread, %n", "barrier", STORE), "block block warp block"),
        (guarded("ult %thread, 32", SHUFFLE), "block direct direct direct"),
        (guarded("ult %thread, 32", SHUFFLE + "\n barrier", "barrier"), "block block direct direct"),
        (guarded("ult %thread, 16", SHUFFLE, SHUFFLE_AGAIN), "block block warp block"),
    ],
    ids=["uniform", "exit", "write and exit", "first warp", "warps at two barriers", "split shuffle"],
)
def test_modes(body, modes):
    kinds = (gpu.BARE_HARDWARE, SUB_GROUPS, WAVE32, WAVE64)
    assert [prepared(body, hardware).mode for hardware in kinds] == modes.split()


def stored_spaces(address, hardware):
    body = f"""
      %tile = address @tile
      %generic = to_generic.shared %tile
      %index: i64 = zext %n
      %first = eq %thread, 0
      %address = {address}
      store %address, %thread
      exit"""
    return {i.attrs.space for i in prepared(body, hardware).function.instructions() if i.op is Op.STORE}


def test_generic_accesses_become_direct_where_their_space_is_known():
    assert stored_spaces("add %generic, %index", WAVE32) == {Space.SHARED}
    assert stored_spaces("add %out, %index", WAVE32) == {Space.GLOBAL}


def test_an_unknown_space_is_left_to_the_hardware_or_else_tested():
    either = "select %first, %generic, %out"
    assert stored_spaces(either, WAVE32) == {Space.GENERIC}
    assert stored_spaces(either, SUB_GROUPS) == {Space.SHARED, Space.GLOBAL}
