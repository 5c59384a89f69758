"""Operations that x86 has instructions for, and that LLVM's portable IR cannot ask for."""

from collections.abc import Callable

from pobi.ir.nodes import Instr
from pobi.ir.ops import Op
from pobi.ir.types import Rounding, Type
from pobi.targets.cpu.machine import Machine
from pobi.targets.llvm.writer import I32, Kind, Val, Writer, const, undefined

# An AVX-512 instruction can name its rounding. 8 also suppresses exceptions, as it must then.
_ROUNDING_CODES = {Rounding.DOWN: 9, Rounding.UP: 10, Rounding.ZERO: 11}
_ROUNDED_INSTRUCTIONS = {
    Op.FADD: "add",
    Op.FSUB: "sub",
    Op.FMUL: "mul",
    Op.FDIV: "div",
    Op.FMA: "vfmadd",
    Op.SQRT: "sqrt",
}
_FORMATS = {Type.F32: "ps", Type.F64: "pd"}
_PAIR_PRODUCTS = {
    4: "llvm.x86.sse2.pmadd.wd",
    8: "llvm.x86.avx2.pmadd.wd",
    16: "llvm.x86.avx512.pmaddw.d.512",
}


def rounds_natively(machine: Machine, instr: Instr) -> bool:
    return (
        machine.has_avx512 and instr.op in _ROUNDED_INSTRUCTIONS and instr.attrs.rounding in _ROUNDING_CODES
    )


def rounded(writer: Writer, instr: Instr, args: list[Val]) -> Val:
    name = f"llvm.x86.avx512.{_ROUNDED_INSTRUCTIONS[instr.op]}.{_FORMATS[instr.result.type]}.512"
    code = const(I32, _ROUNDING_CODES[instr.attrs.rounding])
    return _by_register(writer, 512, args, lambda *parts: writer.call(name, parts[0].kind, *parts, code))


def to_f16(writer: Writer, value: Val) -> Val:
    """LLVM 22 folds `fptrunc` into a preceding conversion from an integer, and loses its overflow."""
    name, nearest = "llvm.x86.vcvtps2ph.256", const(I32, 0)
    return _by_register(
        writer, 256, [value], lambda part: writer.call(name, part.kind.of("i16"), part, nearest)
    )


def multiply_pairs(writer: Writer, machine: Machine, left: Val, right: Val) -> Val:
    """For each word, the sum of the products of its two signed 16-bit halves."""
    name = _PAIR_PRODUCTS[machine.register_lanes]

    def multiply(*parts: Val) -> Val:
        halves = [writer.bitcast(part, Kind("i16", 2 * part.kind.lanes)) for part in parts]
        return writer.call(name, parts[0].kind, *halves)

    return _by_register(writer, 32 * machine.register_lanes, [left, right], multiply)


def multiply_byte_pairs(writer: Writer, machine: Machine, unsigned: Val, signed: Val) -> Val:
    """For each half of a word, the sum of the products of its two bytes, saturated. It needs AVX2."""
    name = "llvm.x86.avx512.pmaddubs.w.512" if machine.has_avx512 else "llvm.x86.avx2.pmadd.ub.sw"

    def multiply(*parts: Val) -> Val:
        kind = parts[0].kind
        operands = [writer.bitcast(part, Kind("i8", 4 * kind.lanes)) for part in parts]
        return writer.bitcast(writer.call(name, Kind("i16", 2 * kind.lanes), *operands), kind)

    return _by_register(writer, 32 * machine.register_lanes, [unsigned, signed], multiply)


def look_up(writer: Writer, machine: Machine, table: Val, indices: Val) -> Val:
    """`table[indices[i]]` for 32 words. LLVM turns these into fixed shuffles if the indices are constant."""
    if not machine.has_avx2:
        result = undefined(table.kind)
        for lane in range(indices.kind.lanes):
            word = writer.extract(table, writer.extract(indices, lane))
            result = writer.emit(result.kind, f"insertelement {result}, {word}, i32 {lane}")
        return result
    registers = _registers(writer, table, machine.register_lanes)

    def with_avx512(part: Val) -> Val:
        return writer.call("llvm.x86.avx512.vpermi2var.d.512", part.kind, registers[0], part, registers[1])

    def with_avx2(part: Val) -> Val:
        result, *others = (
            writer.call("llvm.x86.avx2.permd", part.kind, register, part) for register in registers
        )
        for number, other in enumerate(others, 1):
            result = writer.select(writer.compare("slt", part, number * part.kind.lanes), result, other)
        return result

    return _by_register(
        writer, 32 * machine.register_lanes, [indices], with_avx512 if machine.has_avx512 else with_avx2
    )


def _by_register(writer: Writer, bits: int, args: list[Val], operation: Callable[..., Val]) -> Val:
    """Apply an operation on whole registers to scalars, or to vectors of any length."""
    lanes, per_register = args[0].kind.lanes, bits // args[0].kind.bits
    if not lanes:
        return writer.extract(operation(*(writer.splat(arg, per_register) for arg in args)), 0)
    columns = zip(*(_registers(writer, arg, per_register) for arg in args), strict=True)
    return writer.permute(writer.concatenate([operation(*parts) for parts in columns]), range(lanes))


def _registers(writer: Writer, vector: Val, per_register: int) -> list[Val]:
    lanes = vector.kind.lanes
    starts = range(0, lanes, per_register)
    return [
        writer.permute(vector, [(start + lane) % lanes for lane in range(per_register)]) for start in starts
    ]
