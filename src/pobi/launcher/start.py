"""Replace this process with a program, so that its streams, signals and exit status are the program's."""

import errno
import os
import signal
from collections.abc import Mapping, Sequence
from typing import NoReturn

from pobi.errors import PobiError

# The exit statuses that a shell gives.
CANNOT_EXECUTE = 126
NOT_FOUND = 127


class StartError(PobiError):
    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message)
        self.exit_status = exit_status


def start(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    _restore_signals()
    if not command[0]:
        raise StartError("the program's name is empty.", NOT_FOUND)
    try:
        os.execvpe(command[0], list(command), environment)
    except OSError as error:
        status = NOT_FOUND if error.errno == errno.ENOENT else CANNOT_EXECUTE
        raise StartError(f"cannot run {command[0]}: {_explain(command[0], error)}", status) from None


def start_image(executable: bytes, command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Start a program from memory, so that no file has to outlive this process."""
    _restore_signals()
    try:
        with open(os.memfd_create("pobi-program"), "wb") as file:
            file.write(executable)
            file.flush()
            os.execve(file.fileno(), list(command), environment)
    except OSError as error:
        message = f"cannot run {command[0]} from memory: {error.strerror}. Build it with `pobi nvcc`."
        raise StartError(message, CANNOT_EXECUTE) from None


def _restore_signals() -> None:
    """Python ignores these two as it starts, and a program would inherit that."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)


def _explain(program: str, error: OSError) -> str:
    is_file = os.path.isfile(program)
    if error.errno == errno.ENOENT:
        if not is_file:
            return "there is no such program."
        if "/" not in program:
            return f"it is not on PATH. For the file in this folder, write ./{program}."
        return "the interpreter or dynamic loader that it names is missing."
    if os.path.isdir(program):
        return "it is a folder."
    if error.errno == errno.EACCES and is_file:
        return "it is not executable. If it is a program, `chmod +x` mends that."
    if error.errno == errno.ENOEXEC:
        return "it is not a program for this machine. A script needs a first line such as #!/bin/sh."
    return f"{error.strerror}."
