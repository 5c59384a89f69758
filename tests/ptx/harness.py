"""Wraps snippets of PTX in kernels, loads their modules and runs them."""

import itertools

import numpy as np

from pobi.ir.types import Space
from pobi.ir.verifier import verify
from pobi.ptx import PtxModule

HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"


def kernel(body, declarations="", parameters=""):
    """A module whose kernel `k` has `%out` pointing at its buffer, and `%mine` at word %tid.x of it."""
    return f"""{HEADER}{declarations}
.visible .entry k(.param .u64 out{parameters})
{{
  .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t; .reg .b64 %rd<16>, %out, %mine; .reg .f32 %f<8>;
  ld.param.u64 %out, [out];
  mov.u32 %t, %tid.x;
  mad.wide.u32 %mine, %t, 4, %out;
  {body}
}}
"""


def mask(bits):
    return (1 << bits) - 1


def signed(value, bits):
    value &= mask(bits)
    return value - (1 << bits) if value >> (bits - 1) else value


def integer_edges(bits):
    top = 1 << (bits - 1)
    patterns = [0, 1, 2, 7, top - 1, top, top + 1, -1, -2, 0x123456789ABCDEF1, 0xF0E1D2C3B4A59687]
    return [pattern & mask(bits) for pattern in patterns]


def _aligned_zeros(size):
    spare = np.zeros(size + 256, np.uint8)
    return spare[-spare.ctypes.data % 256 :][:size]


class LoadedModule:
    """Gives a module's variables memory and contents, as the runtime does."""

    def __init__(self, sources):
        self.sources = [sources] if isinstance(sources, str | bytes) else sources
        self.module = sources if isinstance(sources, PtxModule) else PtxModule(self.sources)
        self.module.check()
        index = self.module.index
        self.bank = _aligned_zeros(index.constant_bank_size)
        self.memory = {}
        self.globals = []
        for variable in index.variables:
            if variable.space is Space.GLOBAL:
                assert variable.place == len(self.globals)
                self.globals.append(_aligned_zeros(variable.size))
                self.memory[variable.name] = self.globals[-1]
            else:
                self.memory[variable.name] = self.bank[variable.place :][: variable.size]
        for variable in index.variables:
            self._initialise(variable)

    def _initialise(self, variable):
        memory = self.memory[variable.name]
        memory[: len(variable.initializer)] = list(variable.initializer)
        for field in variable.relocations:
            address = (self.memory[field.variable].ctypes.data + field.addend).to_bytes(8, "little")
            memory[field.offset :][: field.size] = list(address[field.first_byte :][: field.size])


class Device:
    def __init__(self, engine):
        self._engine = engine

    def launch(self, loaded, *arguments, name="k", grid=1, block=1, shared=0):
        """Arguments are arrays, passed by address, or bytes. Returns what the kernel printed."""
        program = loaded.module.translate(name)
        verify(program)
        params = bytearray(program.interface.parameter_size)
        for parameter, argument in zip(program.interface.parameters, arguments, strict=True):
            content = argument if isinstance(argument, bytes) else argument.ctypes.data.to_bytes(8, "little")
            assert len(content) == parameter.size
            params[parameter.offset : parameter.offset + parameter.size] = content
        arrays = [argument for argument in arguments if not isinstance(argument, bytes)]
        return self._engine(
            program,
            grid,
            block,
            bytes(params),
            global_addresses=[memory.ctypes.data for memory in loaded.globals],
            constants=(loaded.bank.ctypes.data, loaded.bank.size),
            dynamic_shared_size=shared,
            buffers=arrays + loaded.globals,
        )

    def run(self, sources, words, *arguments, **shape):
        """Run `k` on a buffer of 32-bit words, given as a count of zeros or as a list, and return them."""
        initial = [0] * words if isinstance(words, int) else words
        out = _aligned_zeros(4 * len(initial)).view(np.uint32)
        out[:] = initial
        self.launch(LoadedModule(sources), out, *arguments, **shape)
        return out.tolist()

    def map(self, code, result_bits, widths, rows):
        """Run code that computes `%d` from `%a`, `%b`, `%c` and `%e`, with one thread for each row."""
        block = min(len(rows), 256)
        grid = -(-len(rows) // block)
        table = np.zeros((grid * block, 5), np.uint64)
        table[: len(rows), 1 : 1 + len(widths)] = np.array(rows, np.uint64)
        loads = [
            f".reg .b{bits} %{name}; ld.global.b{bits} %{name}, [%mine+{8 * column}];"
            for column, (name, bits) in enumerate(zip("abce", widths, strict=False), 1)
        ]
        body = f"""
            mov.u32 %r0, %ctaid.x; mad.lo.u32 %t, %r0, {block}, %t; mad.wide.u32 %mine, %t, 40, %out;
            .reg .b{result_bits} %d; {" ".join(loads)}
            {code};
            st.global.b{result_bits} [%mine], %d;"""
        self.launch(LoadedModule(kernel(body)), table, grid=grid, block=block)
        return table[: len(rows), 0].tolist()

    def check(self, code, result_bits, widths, columns, expected, canonical=lambda bits: bits):
        """Compare `map` with a host function of bit patterns, on every combination of the columns."""
        rows = list(itertools.product(*columns))
        for row, got in zip(rows, self.map(code, result_bits, widths, rows), strict=True):
            wanted = int(expected(*row)) & mask(result_bits)
            assert canonical(got) == canonical(wanted), (
                f"{code} on {[hex(bits) for bits in row]} gave {got:#x}, not {wanted:#x}"
            )
