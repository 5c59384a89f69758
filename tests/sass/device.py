"""Runs a test's PTX after NVIDIA's assembler has made machine code of it, and pobi has lifted that."""

import functools
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from pobi.containers import find_code
from pobi.ir.types import Space
from pobi.sass import SassModule
from tests.ptx.harness import Device, LoadedModule
from tests.support.programs import require_nvcc

ONLY_MACHINE_CODE = ("-gencode", "arch=compute_80,code=sm_80")


class NotForAmpereError(Exception):
    pass


@functools.lru_cache(256)
def assemble(ptx, architecture=80, level=3):
    text = re.sub(r"\.target\s+sm_\w+", f".target sm_{architecture}", ptx)
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "k.ptx"), Path(folder, "k.cubin")
        source.write_text(text)
        command = [
            Path(require_nvcc()).resolve().with_name("ptxas"),
            f"-arch=sm_{architecture}",
            f"-O{level}",
            source,
            "-o",
            output,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise NotForAmpereError(result.stderr.splitlines()[0].partition(" : ")[2] or result.stderr)
        cubin = output.read_bytes()
    assert not find_code(cubin, "the cubin")[0].has_ptx
    return cubin


class LiftingDevice(Device):
    def launch(self, loaded, *arguments, **options):
        if len(loaded.sources) > 1 or not isinstance(loaded.sources[0], str):
            pytest.skip("ptxas takes one text")
        try:
            twin = LoadedModule(SassModule(assemble(loaded.sources[0]), "the test's cubin"))
        except NotForAmpereError as error:
            pytest.skip(f"ptxas refuses it: {error}")
        for variable in twin.module.index.variables:
            # A test may look at these, or keep something there between launches.
            is_blank = (
                variable.space is Space.GLOBAL and not variable.relocations and not variable.initializer
            )
            if is_blank and variable.name in loaded.memory:
                twin.globals[variable.place] = loaded.memory[variable.name]
        return super().launch(twin, *arguments, **options)
