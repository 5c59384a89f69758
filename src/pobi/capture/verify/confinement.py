"""Limits on a process that handles untrusted code."""

import ctypes
import errno
import os
import platform
import resource
import signal
import struct
from collections.abc import Sequence

from pobi.errors import PobiError

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_SECCOMP = 317
_SET_MODE_FILTER, _ON_ALL_THREADS = 1, 1
_ARCH_X86_64 = 0xC000003E
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_SET, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16  # offsets in seccomp_data
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_CLONE, _CLONE_THREAD = 56, 0x10000

# What the CPU device and Python need in order to compute, by their numbers on x86-64. None opens anything.
_ALLOWED = {
    "read": 0,
    "write": 1,
    "close": 3,
    "fstat": 5,
    "mmap": 9,
    "mprotect": 10,
    "munmap": 11,
    "brk": 12,
    "rt_sigaction": 13,
    "rt_sigprocmask": 14,
    "rt_sigreturn": 15,
    "writev": 20,
    "sched_yield": 24,
    "mremap": 25,
    "mincore": 27,
    "madvise": 28,
    "nanosleep": 35,
    "getpid": 39,
    "exit": 60,
    "sigaltstack": 131,
    "gettid": 186,
    "futex": 202,
    "sched_getaffinity": 204,
    "restart_syscall": 219,
    "clock_gettime": 228,
    "clock_nanosleep": 230,
    "exit_group": 231,
    "set_robust_list": 273,
    "rseq": 334,
}


def limit_resources(seconds: float, memory: int) -> None:
    """They hold for each process that this one starts, too."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    for kind, amount in ((resource.RLIMIT_CPU, int(seconds) + 1), (resource.RLIMIT_DATA, memory)):
        _lower(kind, amount)
    _lower(resource.RLIMIT_CORE, 0)


def lock_down(kept_descriptors: list[int], most_output: int) -> None:
    """From now on, no thread can open a file or a connection, or start a program."""
    _lower(resource.RLIMIT_FSIZE, most_output)
    null = os.open(os.devnull, os.O_RDONLY)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor not in (null, *kept_descriptors):
            os.dup2(null, descriptor)  # its owner may still close it, so the number must stay taken
    filter_calls()


def filter_calls(also_allowed: Sequence[int] = ()) -> None:
    if platform.machine() != "x86_64" or not _install(_filter(also_allowed)):
        raise PobiError(
            "this system cannot filter system calls (seccomp), so pobi will not run the candidate."
        )


def _lower(kind: int, amount: int) -> None:
    hard = resource.getrlimit(kind)[1]
    limit = amount if hard == resource.RLIM_INFINITY else min(amount, hard)
    resource.setrlimit(kind, (limit, limit))


def _filter(also_allowed: Sequence[int]) -> list[tuple[int, int, int, int]]:
    """Classic BPF: an operation, the jumps if true and if false, and an operand."""
    allow = (_RETURN, 0, 0, _ALLOW)
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)  # which makes glibc try clone in place of clone3
    program = [(_LOAD, 0, 0, _ARCH), (_JUMP_IF_EQUAL, 1, 0, _ARCH_X86_64), refuse, (_LOAD, 0, 0, _NUMBER)]
    for number in (*_ALLOWED.values(), *also_allowed):
        program += [(_JUMP_IF_EQUAL, 0, 1, number), allow]
    threads = [
        (_JUMP_IF_EQUAL, 0, 3, _CLONE),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_JUMP_IF_SET, 0, 1, _CLONE_THREAD),
    ]
    return [*program, *threads, allow, refuse]


def _install(program: list[tuple[int, int, int, int]]) -> bool:
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc, word = ctypes.CDLL(None), ctypes.c_long
    if libc.prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0)):
        return False
    return bool(libc.syscall(word(_SECCOMP), word(_SET_MODE_FILTER), word(_ON_ALL_THREADS), header) == 0)
