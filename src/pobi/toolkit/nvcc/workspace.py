"""Where a build's steps run: intermediate files, messages, and outputs that appear only when whole."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pobi.errors import PobiError
from pobi.toolkit.nvcc.queries import shown


class StepFailedError(Exception):
    """A tool failed, and has already said why."""


def report(text: str) -> None:
    sys.stderr.buffer.write(text.encode(errors="surrogateescape"))
    sys.stderr.flush()


class Workspace:
    def __init__(self, folder: Path, keep_in: Path | None, verbose: bool, dry_run: bool) -> None:
        self.dry_run = dry_run
        self._folder = folder
        self._keep_in = keep_in
        self._verbose = verbose or dry_run
        self._count = 0

    def path(self, name: str) -> Path:
        """A new temporary file's path. Inputs in different folders may share a name, so each has a folder."""
        self._count += 1
        folder = self._folder / str(self._count)
        folder.mkdir()
        return folder / name

    def keep(self, name: str, contents: bytes) -> None:
        if self._keep_in is not None and not self.dry_run:
            self.write(self._keep_in / name, contents)

    def announce(self, command: Sequence[str]) -> None:
        if self._verbose:
            report(f"#$ {shown(command)}\n")

    def run(self, command: Sequence[str]) -> bytes:
        """Run a tool whose messages go straight to the user, and return its standard output."""
        self.announce(command)
        if self.dry_run:
            return b""
        try:
            result = subprocess.run(command, stdout=subprocess.PIPE)
        except OSError as error:
            raise PobiError(f"cannot run {command[0]}: {error.strerror}.") from None
        if result.returncode:
            raise StepFailedError
        return result.stdout

    def write(self, path: Path | None, contents: bytes) -> None:
        """None and `-` are standard output."""
        if self.dry_run:
            return
        if path is None or str(path) == "-":
            sys.stdout.buffer.write(contents)
            return
        with self.replacing(path) as temporary:
            temporary.write_bytes(contents)

    @contextlib.contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """A path to write to, whose file takes the place of `path` if all goes well."""
        if self.dry_run or path.is_symlink() or (path.exists() and not path.is_file()):  # as in /dev
            yield path
            return
        temporary = path.with_name(f".pobi-{os.urandom(8).hex()}.tmp")
        try:
            temporary.touch()
            temporary.unlink()
        except OSError as error:
            raise PobiError(f"cannot write {path}: {error.strerror}.") from None
        try:
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
