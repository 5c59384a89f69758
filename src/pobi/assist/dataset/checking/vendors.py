"""Builds HIP and SYCL kernels. Reading the headers takes seconds, so pobi's own ports share a file."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile

from pobi.assist.dataset.checking import sandbox
from pobi.assist.dataset.checking.engines import Binary
from pobi.assist.dataset.checking.execution import Attempt, Setting, execute
from pobi.assist.dataset.extraction import spelled
from pobi.decompiler.demangling import short_name
from pobi.errors import PobiError
from pobi.port.findings import Check
from pobi.port.rules import load_rules
from pobi.port.verify.compilers import BuildError, port_compiler
from pobi.processes import run_limited

_SECONDS = 1800
_LONGEST_LOG = 1 << 20
_INCLUDE = re.compile(r"(?m)^[ \t]*#[ \t]*include\b.*$")
_DEFINED = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)")
_FLAGS = {
    "hip": ("-fno-gpu-rdc", "--cuda-device-only", "--no-gpu-bundle-output", "-c", "-x", "hip"),
    "sycl": ("-shared", "-fPIC", "-x", "c++"),
}
_HIP_LIBRARIES = ("libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6")
_MISSING = {
    "hip": "there is no HIP compiler. Install ROCm, or set HIPCXX",
    "sycl": "there is no SYCL compiler. Install Intel's DPC++, or set SYCLCXX",
}


def missing_compiler(target: str) -> str:
    try:
        port_compiler(target, [])
    except PobiError:
        return _MISSING[target]
    return ""


def check_ports(target: str, attempts: Sequence[Attempt], is_trusted: bool) -> list[Check]:
    if lack := missing_compiler(target):
        return [Check(notes=[lack]) for _ in attempts]
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        try:
            return _Build(target, attempts, is_trusted, Path(folder)).check()
        except BuildError as error:
            log = str(error).replace(f"{folder}/", "")
    if len(attempts) == 1:
        lines = log.splitlines() or ["the compiler failed"]
        first = next((line for line in lines if "error" in line), lines[0])
        return [Check(failure=f"it does not compile: {first[:300]}")]
    blamed = {int(number) for number in re.findall(r"kernel(\d+)\.h:", log)} or set(range(len(attempts)))
    others = [each for number, each in enumerate(attempts) if number not in blamed]
    rest = iter(check_ports(target, others, is_trusted) if others else ())
    return [
        check_ports(target, [attempt], is_trusted)[0] if number in blamed else next(rest)
        for number, attempt in enumerate(attempts)
    ]


class _Build:
    def __init__(self, target: str, attempts: Sequence[Attempt], is_trusted: bool, folder: Path) -> None:
        self._target, self._attempts, self._is_trusted, self._folder = target, attempts, is_trusted, folder
        self._compiler = port_compiler(target, [])
        self._prefix = Path(self._compiler.command[0]).resolve().parents[1]
        self._is_shared = len(attempts) > 1

    def check(self) -> list[Check]:
        """Raises BuildError."""
        output = self._compile()
        places = range(len(self._attempts))
        kernels = self._hip_symbols(output) if self._target == "hip" else list(map(str, places))
        runtimes = [*_HIP_LIBRARIES, *(f"{self._prefix}/lib/{name}" for name in _HIP_LIBRARIES)]
        programs = [
            (Binary(str(output), kernel, runtimes), attempt.reference)
            for kernel, attempt in zip(kernels, self._attempts, strict=True)
        ]
        environment = self._compiler.environment
        searched = (os.environ | environment).get("LD_LIBRARY_PATH", "").split(os.pathsep)
        readable = [*self._installation(), *filter(os.path.isabs, searched)]
        return execute(Setting(self._target, self._folder, self._is_trusted, environment, readable), programs)

    def _installation(self) -> list[str]:
        """The folder above the compiler's may be the user's home."""
        if Path.home().resolve().is_relative_to(self._prefix) or self._prefix.name == ".local":
            return [str(self._prefix / name) for name in ("bin", "include", "lib")]
        return [str(self._prefix), "/opt/rocm", "/opt/intel"]

    def _compile(self) -> Path:
        rules = load_rules(self._target)
        self._write(rules.support_name, rules.support_text)
        self._write("all.cpp", self._hip_source() if self._target == "hip" else self._sycl_source())
        command = [*self._compiler.command, *_FLAGS[self._target], "all.cpp", "-o", "all.so"]
        command[0] = os.path.abspath(command[0])
        command = command if self._is_trusted else sandbox.confined(command, self._installation())
        environment = sandbox.without_secrets(os.environ) | {"TMPDIR": str(self._folder)}
        with tempfile.TemporaryFile() as log:
            status = run_limited(command, self._folder, (log, log), _SECONDS, environment)
            if status != 0:
                raise BuildError(os.pread(log.fileno(), _LONGEST_LOG, 0).decode(errors="replace"))
        return self._folder / "all.so"

    def _write(self, name: str, text: str) -> None:
        (self._folder / name).write_text(text, encoding="utf-8")

    def _included(self, number: int) -> list[str]:
        """Among others, a kernel gets a namespace, and its headers must stay outside that."""
        code, name = self._attempts[number].code, f"kernel{number}.h"
        self._write(name, _INCLUDE.sub("", code) if self._is_shared else code)
        if not self._is_shared:
            return [f'#include "{name}"']
        lines = [*_INCLUDE.findall(code), f"namespace port{number} {{", f'#include "{name}"', "}"]
        return [*lines, *(f"#undef {macro}" for macro in _DEFINED.findall(code))]

    def _hip_source(self) -> str:
        return "\n".join(line for number in range(len(self._attempts)) for line in self._included(number))

    def _hip_symbols(self, output: Path) -> list[str]:
        with open(output, "rb") as file:
            table = ELFFile(file).get_section_by_name(".dynsym")
            names = [symbol.name for symbol in table.iter_symbols()] if table else []  # type: ignore
        kernels = sorted(name.removesuffix(".kd") for name in names if name.endswith(".kd"))
        symbols = []
        for number, attempt in enumerate(self._attempts):
            wanted = attempt.reference.symbol
            own = [
                each for each in kernels if not self._is_shared or spelled(each).startswith(f"port{number}::")
            ]
            named = [each for each in own if short_name(each) == short_name(wanted)]
            if not named and wanted not in kernels:
                raise BuildError(f"kernel{number}.h: error: there is no kernel {short_name(wanted)}")
            symbols.append(named[0] if named and wanted not in named else wanted)
        return symbols

    def _sycl_source(self) -> str:
        self._write("driver.h", Path(__file__).with_name("sycl_driver.cpp").read_text())
        lines, cases = ['#include "driver.h"', "#ifdef __SYCL_DEVICE_ONLY__"], []
        for number, attempt in enumerate(self._attempts):
            interface = attempt.reference.interface
            name = re.sub(r"\b__half", "half", spelled(interface.name))
            name = f"::port{number}::{name}" if self._is_shared else f"::{name}"
            arguments = ", ".join(
                f"argument<{place}, {each.size}>(decltype(&{name})(), bytes + {each.offset})"
                for place, each in enumerate(interface.parameters)
            )
            lines += [*self._included(number), f'#line 1 "kernel{number}.h"']
            head = f"template <> void pobi_driver::call<{number}>(const unsigned char* bytes)"
            lines.append(f"{head} {{ {name}({arguments}); }}")
            launch = f"pobi_driver::launch<{number}, {interface.parameter_size}>(shape, bytes)"
            cases.append(f"if (number == {number}) return {launch};")
        head = 'extern "C" const char* pobi_launch(int number, const unsigned* shape, const void* bytes) {'
        return "\n".join([*lines, "#endif", head, *cases, "return nullptr; }"])
