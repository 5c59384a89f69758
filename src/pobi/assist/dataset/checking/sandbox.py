"""Confines compilers and vendors' runtimes. They must open files, so Landlock says which."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pobi
from pobi.capture.verify.confinement import filter_calls, limit_resources
from pobi.errors import PobiError

SECONDS = 600  # of the processor

_MEMORY = 8 << 30
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE, _CONTROL = 1, 2, 4, 8, 1 << 14, 1 << 15
_MAKE_DEVICES = 1 << 6 | 1 << 11
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _CONTROL
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # how many there are; 16 from then on
_SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/etc/ld.so.cache", "/etc/alternatives", "/dev/urandom")
_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH")

# What runtimes need beyond computing, by their numbers on x86-64. None makes a connection or a process.
_FILE_CALLS = {"open": 2, "stat": 4, "lstat": 6, "poll": 7, "lseek": 8, "ioctl": 16, "pread64": 17}
_FILE_CALLS |= {"pwrite64": 18, "readv": 19, "access": 21, "dup": 32, "fcntl": 72, "ftruncate": 77}
_FILE_CALLS |= {"getcwd": 79, "rename": 82, "mkdir": 83, "unlink": 87, "readlink": 89, "statfs": 137}
_FILE_CALLS |= {"getdents64": 217, "openat": 257, "newfstatat": 262, "readlinkat": 267, "faccessat": 269}
_FILE_CALLS |= {"eventfd2": 290, "memfd_create": 319, "statx": 332, "faccessat2": 439}
_OTHER_CALLS = {"alarm": 37, "uname": 63, "gettimeofday": 96, "getrlimit": 97, "getrusage": 98, "sysinfo": 99}
_OTHER_CALLS |= {"getuid": 102, "getgid": 104, "geteuid": 107, "getegid": 108, "mlock": 149, "munlock": 150}
_OTHER_CALLS |= {"arch_prctl": 158, "sched_setaffinity": 203, "mbind": 237, "get_mempolicy": 239}
_OTHER_CALLS |= {"getcpu": 309, "getrandom": 318, "membarrier": 324}


def has_landlock() -> bool:
    return _system_call(_CREATE_RULESET, 0, 0, 1) > 0


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    names = (name for name in environment if not any(word in name.upper() for word in _SECRET_WORDS))
    return {name: environment[name] for name in names}


def python_command(module: str, *arguments: str) -> list[str]:
    """It calls the module's `main`. As for the compile worker, the package's own folder is a last resort."""
    code = f"import sys; sys.path.append(sys.argv[1]); from {module} import main; main(*sys.argv[2:])"
    return [sys.executable, "-P", "-c", code, str(Path(pobi.__file__).parents[1]), *arguments]


def confined(command: Sequence[str], readable: Iterable[str]) -> list[str]:
    """A command that runs the given one under `restrict_files`."""
    return python_command(__name__, os.pathsep.join(readable), *command)


def main(readable: str, *command: str) -> None:
    restrict_files(readable.split(os.pathsep))
    os.execv(command[0], command)


def restrict_files(readable: Iterable[str], devices: Iterable[str] = ()) -> None:
    """Leaves this thread and its descendants these, the system's programs, and the current folder."""
    limit_resources(SECONDS, _MEMORY)
    version = _system_call(_CREATE_RULESET, 0, 0, 1)
    everything = (1 << _RIGHTS_BY_VERSION.get(version, 16)) - 1
    ruleset = _system_call(_CREATE_RULESET, struct.pack("Q", everything), 8, 0)
    for path in (*_SYSTEM, *readable):
        _allow(ruleset, path, _EXECUTE | _READ_FILE | _READ_FOLDER)
    for path in (os.devnull, *devices):
        _allow(ruleset, path, everything & (_OF_FILES | _READ_FOLDER))
    _allow(ruleset, ".", everything & ~_MAKE_DEVICES)
    ctypes.CDLL(None).prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_long, (1, 0, 0, 0)))
    if _system_call(_RESTRICT_SELF, ruleset, 0):
        raise PobiError("this system cannot restrict files (Landlock)")
    os.close(ruleset)


def restrict_calls() -> None:
    """From now on, no thread can open a connection, start a program or signal another."""
    filter_calls([*_FILE_CALLS.values(), *_OTHER_CALLS.values()])


def _allow(ruleset: int, path: str, rights: int) -> None:
    if path and os.path.exists(path):
        descriptor = os.open(path, os.O_PATH)
        rule = struct.pack("=Qi", rights if os.path.isdir(path) else rights & _OF_FILES, descriptor)
        _system_call(_ADD_RULE, ruleset, 1, rule, 0)
        os.close(descriptor)


def _system_call(*arguments: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return int(ctypes.CDLL(None).syscall(*words))
