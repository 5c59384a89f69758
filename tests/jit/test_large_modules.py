"""The work that a large module costs. `benchmarks/overheads.py` times it."""

from pathlib import Path

import pytest

import benchmarks
from benchmarks.large_module import SMALL_KERNEL, large_module
from pobi.containers import bundle
from pobi.containers.fatbin import write_fatbin
from pobi.jit import link
from pobi.jit.protocol import Job, Task
from pobi.jit.tasks import LARGEST_CHECKED_TEXT, OpenModule
from pobi.ptx import parser
from tests.support.programs import cxx, link_flags, run

PTX = large_module(LARGEST_CHECKED_TEXT + 1).encode()


@pytest.fixture
def parsed(monkeypatch):
    """The names of the functions whose bodies have been parsed."""
    names = []
    start = parser._BodyParser.__init__

    def noting(self, function):
        names.append(function.name)
        start(self, function)

    monkeypatch.setattr(parser._BodyParser, "__init__", noting)
    return names


@pytest.mark.parametrize("image", [PTX, write_fatbin(PTX, 80)], ids=["text", "fatbin"])
def test_only_the_kernel_in_use_is_parsed(parsed, image):
    code = memoryview(bundle.write_images([image]))
    link.read_input(code, "it", 80)
    module = OpenModule(code, "it", 80, lifts=False)
    blank = Job(*[None] * len(Job._fields))
    module.perform(blank._replace(task=Task.INDEX))
    assert parsed == []
    module.perform(blank._replace(task=Task.ATTRIBUTES, kernel=SMALL_KERNEL))
    assert parsed == [SMALL_KERNEL]


def test_registration_reads_no_code_and_starts_no_compiler(host, cold_cache, tmp_path):
    source = Path(benchmarks.__file__).with_name("programs") / "registration.cpp"
    program = cxx(source, tmp_path / "registration", *link_flags("cudart"))
    result = run(program, env={"POBI_PYTHON": host.python})
    assert (result.returncode, result.stderr) == (0, "")
    assert host.workers == [] and not cold_cache.exists()
