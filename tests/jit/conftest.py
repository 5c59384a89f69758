import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from pobi.home import home
from tests.support.programs import cxx, link_flags, run


@pytest.fixture(scope="session")
def host_program(tmp_path_factory):
    source = Path(__file__).with_name("host.cpp")
    flags = [f"-I{home() / 'include'}", "-pthread", *link_flags("cuda")]
    return cxx(source, tmp_path_factory.mktemp("host") / "host", *flags)


class Host:
    """Runs host.cpp, with a stand-in for Python that notes each worker and then becomes the real one."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self.imports = folder / "imports"  # first on the worker's path
        self.imports.mkdir()
        self.python = folder / "python"
        notes, imports, python = (shlex.quote(str(path)) for path in (folder, self.imports, sys.executable))
        self.python.write_text(
            "#!/bin/sh\n"
            f"echo $$ >> {notes}/workers\n"
            f"env > {notes}/environment\n"
            f'PYTHONPATH={imports} exec {python} "$@"\n'
        )
        self.python.chmod(0o700)
        self._saved = 0

    @property
    def workers(self):
        """The process id of each worker that has been started."""
        log = self.folder / "workers"
        return [int(line) for line in log.read_text().split()] if log.exists() else []

    def load(self, image):
        """The step that loads `image`."""
        self._saved += 1
        path = self.folder / f"image-{self._saved}"
        path.write_bytes(image)
        return f"load {path}"

    def before_compiling(self, kernel, statement):
        """Have workers run a Python statement as they begin to compile one kernel."""
        hook = f"""
            import os, time
            from pobi.jit.tasks import OpenModule
            perform = OpenModule.perform
            def hooked(module, job):
                if job.kernel == {kernel!r} and job.task.name == "CPU_IMAGE":
                    {statement}
                return perform(module, job)
            OpenModule.perform = hooked
        """
        (self.imports / "sitecustomize.py").write_text(textwrap.dedent(hook))

    def run(self, *steps, env=None, **options):
        """The lines that the steps printed, and the standard error."""
        result = run(self.program, *steps, env={"POBI_PYTHON": self.python, **(env or {})}, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines(), result.stderr

    def start(self, *steps, **options):
        environment = {**os.environ, "POBI_PYTHON": str(self.python)}
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([self.program, *steps], env=environment, text=True, **options)


@pytest.fixture
def host(host_program, tmp_path, cold_cache):
    return Host(host_program, tmp_path)
