"""Gathers decompiled kernels, with all that they need, into one file of CUDA."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pobi.decompiler import functions
from pobi.decompiler.c_types import VOID
from pobi.decompiler.demangling import demangle, short_name
from pobi.decompiler.frames import Frame, declared_types
from pobi.decompiler.helpers import HELPERS
from pobi.decompiler.identifiers import Identifiers
from pobi.decompiler.inference import Types
from pobi.decompiler.intrinsics import Signature
from pobi.decompiler.lifter import result_structure
from pobi.decompiler.options import Options
from pobi.decompiler.reader import Reader
from pobi.decompiler.variables import ModuleVariables
from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Program
from pobi.toolkit import clang
from pobi.toolkit.kernels import Kernel

GUESSED_ARRAYS = (
    "Machine code does not say where arrays end. An index here may reach into the next __constant__ "
    "variable, or into dynamic shared memory: check with `pobi verify`."
)

_OLDEST_ARCHITECTURE = 75  # that nvcc 13 takes
_HEADERS = {"cuda_fp16.h": "half", "cuda_bf16.h": r"bfloat16", "stdio.h": r"\bprintf\("}
_HEADERS |= {"assert.h": r"__assert_fail\(", "stdlib.h": r"\b(malloc|free)\("}
_ARITHMETIC = re.compile(r"\b(?:add|sub|mul|fma)(?:\.rn)?(\.ftz)?\.f32\b")
_FLUSHING_SHARE = 0.9
_LINE = 110
_LONGEST_COMMENT = 1000


@dataclass
class _Module:
    variables: ModuleVariables
    signatures: dict[str, Signature] = field(default_factory=dict)  # of the functions that are printed


class SourceFile:
    def __init__(self, kernels: Sequence[Kernel], exact: bool) -> None:
        """`kernels` are all that may be added."""
        self._options = Options(exact, flushes=not exact and _mostly_flushes(kernels))
        self._architecture = max(_OLDEST_ARCHITECTURE, *(each.module.index.architecture for each in kernels))
        self._identifiers = Identifiers()
        self._names = {kernel.label: self._identifiers.claim(kernel.name) for kernel in kernels}
        self.has_guessed_arrays = False
        self._declarations: list[str] = []
        self._definitions: list[str] = []
        self._modules = {
            module: _Module(ModuleVariables(module.index, self._identifiers, self._declarations))
            for module in dict.fromkeys(kernel.module for kernel in kernels)
        }

    @property
    def flags(self) -> list[str]:
        """What nvcc needs to be told."""
        return [f"-arch=sm_{self._architecture}", *(["-ftz=true"] if self._options.flushes else [])]

    @property
    def compiler_options(self) -> clang.Options:
        """The same, for pobi's own compiler."""
        architecture = clang.architecture_named(f"sm_{self._architecture}")
        return clang.Options(architecture, flush_denormals=self._options.flushes)

    def add(self, kernel: Kernel, program: Program | None = None) -> str:
        """Returns the kernel's own text. After an error, other kernels can still be added."""
        program = program or kernel.module.translate(kernel.name, Reader)
        module = self._modules[kernel.module]
        self.has_guessed_arrays |= any(not each.is_bounded for each in program.variables)
        try:
            self._add_callees(program, module)
            self._definitions.append(self._kernel(program, module, self._names[kernel.label]))
        except (InvalidPtxError, UnsupportedError) as error:
            raise type(error)(f"kernel {kernel.name}: {error}") from None
        return self._definitions[-1]

    def add_unused_variables(self) -> list[str]:
        """The host may use those that no kernel does. Returns why any had to be left out."""
        return [failure for module in self._modules.values() for failure in module.variables.declare_rest()]

    def text(self) -> str:
        code = "\n\n".join(filter(None, ["\n".join(self._declarations), *self._definitions]))
        helpers = [text for name, text in HELPERS.items() if re.search(rf"\b{name}[(<]", code)]
        includes = [f"#include <{header}>" for header, sign in _HEADERS.items() if re.search(sign, code)]
        caution = [f"// {GUESSED_ARRAYS}"] * self.has_guessed_arrays
        head = "\n".join([f"// nvcc {' '.join(self.flags)}", *caution, *includes])
        return "\n\n".join([head, *helpers, code]) + "\n"

    def _add_callees(self, program: Program, module: _Module) -> None:
        """Callees mostly come first, so that their callers learn from their types."""
        needed = self._prepare(program, module)
        callees = [each for each in reversed(program.functions.values()) if each.name in needed]
        signatures = dict(module.signatures)
        inferred = []
        for function in callees:
            inferred.append(Types(function, signatures, {}, self._options.exact))
            # Code that was not inlined has functions with the names of CUDA's own.
            name = self._identifiers.claim(short_name(function.name).strip("_") + "_fn")
            signatures[function.name] = functions.infer_signature(name, function, inferred[-1])
        definitions = [self._function(types, module, signatures) for types in inferred]
        self._declarations += [_prototype(signatures[function.name]) for function in callees]
        self._definitions += definitions
        module.signatures = signatures

    def _prepare(self, program: Program, module: _Module) -> set[str]:
        """Returns the callees that are new, and are still called once math functions have been folded."""
        needed: set[str] = set()
        pending = [program.kernel]
        while pending:
            function = pending.pop()
            functions.prepare(function, module.variables, self._options)
            called = {instr.attrs.callee for instr in function.instructions() if instr.attrs.callee}
            fresh = called - needed - module.signatures.keys()
            pending += [program.functions[name] for name in sorted(fresh)]
            needed |= fresh
        return needed

    def _function(self, types: Types, module: _Module, signatures: dict[str, Signature]) -> str:
        symbol = types.flow.function.name
        frame = Frame(module.variables, self._identifiers, signatures[symbol])
        body = functions.decompile_body(types, frame, self._options)
        return _definition(symbol, _function_head(signatures[symbol]), frame, body)

    def _kernel(self, program: Program, module: _Module, name: str) -> str:
        kernel = program.interface
        types = Types(program.kernel, module.signatures, declared_types(kernel), self._options.exact)
        frame = Frame(module.variables, self._identifiers, signature=None)
        frame.declare_parameters(kernel, types)
        body = functions.decompile_body(types, frame, self._options)
        most_threads = math.prod(kernel.required_block) if kernel.required_block else kernel.max_threads
        bounds = f"__launch_bounds__({most_threads}) " if most_threads else ""
        return _definition(kernel.name, f'extern "C" __global__ void {bounds}{name}', frame, body)


def _mostly_flushes(kernels: Sequence[Kernel]) -> bool:
    """Whether they were built with -ftz=true, judging by their arithmetic."""
    flushing = total = 0
    for kernel in kernels:
        declaration = kernel.module.declaration(kernel.name)
        assert declaration.span is not None
        modes = _ARITHMETIC.findall(declaration.source.text, declaration.span.start, declaration.span.end)
        flushing, total = flushing + sum(map(bool, modes)), total + len(modes)
    return flushing > _FLUSHING_SHARE * total


def _function_head(signature: Signature) -> str:
    results = signature.results
    type = result_structure(signature) if len(results) > 1 else results[0] if results else VOID
    return f"static __device__ __noinline__ {type.name} {signature.name}"


def _prototype(signature: Signature) -> str:
    prototype = f"{_function_head(signature)}({', '.join(type.name for type in signature.parameters)});"
    if len(signature.results) <= 1:
        return prototype
    parts = " ".join(f"{type.name} part{place};" for place, type in enumerate(signature.results))
    return f"struct {result_structure(signature).name} {{ {parts} }};\n{prototype}"


def _definition(symbol: str, head: str, frame: Frame, body: list[str]) -> str:
    readable = demangle(symbol)
    comment = [f"// {readable[:_LONGEST_COMMENT]}"] if readable != symbol else []
    opening = [f"{head}({', '.join(frame.parameters)}) {{"]
    if len(opening[0]) > _LINE and frame.parameters:
        opening = [f"{head}("]
        for parameter in frame.parameters:
            if len(opening) == 1 or len(opening[-1]) + len(parameter) + 4 > _LINE:
                opening.append("   ")
            opening[-1] += f" {parameter},"
        opening[-1] = opening[-1][:-1] + ") {"
    return "\n".join([*frame.structures, *comment, *opening, *body, "}"])
