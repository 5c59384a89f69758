"""The PTX that cubins keep for debuggers."""

import pytest

import pobi
from pobi.cli import main
from pobi.containers import find_code, find_ptx
from pobi.errors import NoPtxError
from tests.containers import images
from tests.containers.images import LZ4, ZSTD, cubin_with_lines, entry, fatbin, machine_code_with_lines
from tests.rtc.libraries import Linker, answer_of, answer_of_image

FIRST = images.module(answer=10)
SECOND = images.module(other=20)


def sources(data, capability=80):
    (code,) = find_code(data, "sample")
    return code.sources(capability)


@pytest.fixture
def cubin(tmp_path):
    path = tmp_path / "kernel.cubin"
    path.write_bytes(cubin_with_lines(80, FIRST))
    return path


def test_a_cubin_gives_the_ptx_of_each_file():
    assert sources(cubin_with_lines(80, FIRST)) == [FIRST]
    assert sources(cubin_with_lines(80, FIRST, SECOND)) == [FIRST, SECOND]


@pytest.mark.parametrize("compression", [0, LZ4, ZSTD])
def test_a_fatbin_gives_that_of_the_cubin_that_suits(tmp_path, compression):
    older, newer = (
        machine_code_with_lines(*cubin, flags=compression) for cubin in ((75, FIRST), (90, SECOND))
    )
    assert sources(fatbin(older, newer), 90) == [SECOND]
    assert answer_of_image(fatbin(older, newer), tmp_path) == 11


def test_a_fatbins_own_ptx_comes_first():
    assert sources(fatbin(machine_code_with_lines(80, FIRST), entry(SECOND, 52))) == [SECOND]


def test_the_device_linkers_output_does_not_repeat_its_inputs():
    (code,) = find_code(fatbin(machine_code_with_lines(80, FIRST, SECOND)), "sample")
    assert not code.has_ptx


def test_a_cubin_that_expands_beyond_reason_is_not_opened():
    (code,) = find_code(fatbin(machine_code_with_lines(80, FIRST + bytes(1 << 20), flags=ZSTD)), "sample")
    assert not code.has_ptx


def test_the_driver_and_the_linker_take_it(cubin, tmp_path):
    assert answer_of(pobi.load_file(cubin)) == 11
    linker = Linker("-arch=sm_80")
    assert [linker.add(Linker.CUBIN, cubin.read_bytes(), "cubin"), linker.call("Complete")] == ["SUCCESS"] * 2
    assert answer_of_image(linker.output("LinkedCubin"), tmp_path) == 11


@pytest.mark.parametrize(("command", "shown"), [("check", "1 kernel"), ("inspect", "answer")])
def test_the_tools_read_it(cubin, capsys, command, shown):
    assert main([command, str(cubin)]) == 0
    assert shown in capsys.readouterr().out


def test_a_cubin_without_it_is_refused_with_the_remedy(cubin):
    cubin.write_bytes(images.cubin(80))
    with pytest.raises(NoPtxError, match="-lineinfo"):
        find_ptx(cubin)
