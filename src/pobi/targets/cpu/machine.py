"""What the processor offers, and LLVM's optimiser and code generator for it."""

import functools
import platform
from dataclasses import dataclass

import llvmlite.binding as llvm

from pobi.errors import UnsupportedError
from pobi.targets.cpu.options import INSTRUCTION_SETS

_TRIPLE = "x86_64-unknown-linux-gnu"
_AVX2 = frozenset({"avx2", "fma", "f16c", "bmi", "bmi2"})
_AVX512 = _AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl"}
_LEVELS = {"avx512": ("x86-64-v4", _AVX512), "avx2": ("x86-64-v3", _AVX2), "sse2": ("x86-64", frozenset())}


@dataclass(frozen=True)
class Machine:
    cpu: str
    features: str
    has_avx2: bool
    has_avx512: bool
    has_f16c: bool

    @property
    def register_lanes(self) -> int:
        """How many 32-bit values one vector register holds."""
        return 16 if self.has_avx512 else 8 if self.has_avx2 else 4

    @property
    def function_attributes(self) -> str:
        width = 32 * self.register_lanes
        return (
            f'"prefer-vector-width"="{width}" "min-legal-vector-width"="{width}" "probe-stack"="inline-asm"'
        )

    def can_mask(self, element_size: int) -> bool:
        return self.has_avx512 or (self.has_avx2 and element_size >= 4)

    def optimize(self, text: str, unroll: bool = False) -> llvm.ModuleRef:
        target = _target_machine(self.cpu, self.features)
        module = llvm.parse_assembly(text, llvm.create_context())
        module.triple = _TRIPLE
        module.data_layout = str(target.target_data)
        module.verify()
        # The code is vectorised already, and the CUDA compiler has unrolled its loops.
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.slp_vectorization = False
        tuning.loop_interleaving, tuning.loop_unrolling = False, unroll
        passes = llvm.create_pass_builder(target, tuning)
        passes.getModulePassManager().run(module, passes)
        return module

    def object_code(self, module: llvm.ModuleRef) -> bytes:
        return bytes(_target_machine(self.cpu, self.features).emit_object(module))

    def assembly(self, module: llvm.ModuleRef) -> str:
        return str(_target_machine(self.cpu, self.features).emit_assembly(module.clone()))


@functools.cache
def machine_for(instruction_set: str) -> Machine:
    if instruction_set in _LEVELS:
        cpu, present = _LEVELS[instruction_set]
        features = ""
    elif instruction_set == "host":
        if platform.machine() != "x86_64":
            raise UnsupportedError(
                f"the CPU device needs an x86-64 processor, and this is {platform.machine()}"
            )
        host = llvm.get_host_cpu_features()
        cpu, features = llvm.get_host_cpu_name(), host.flatten()
        present = frozenset(name for name, enabled in host.items() if enabled)
    else:
        choices = ", ".join(INSTRUCTION_SETS)
        raise UnsupportedError(f"unknown instruction set {instruction_set!r}; choose one of {choices}")
    # Without this, LLVM expands an AVX2 gather into a branch for each lane, which is slow to compile.
    features = ",".join(filter(None, [features, "+fast-gather" if present >= _AVX2 else ""]))
    return Machine(cpu, features, present >= _AVX2, present >= _AVX512, "f16c" in present)


@functools.cache
def _target_machine(cpu: str, features: str) -> llvm.TargetMachine:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(_TRIPLE)
    return target.create_target_machine(cpu, features, opt=2, reloc="pic", codemodel="small")
