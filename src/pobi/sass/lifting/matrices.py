"""The tensor cores. Their fragments lie in registers just as PTX's `mma` has them."""

from pobi.sass.lifting import floats
from pobi.sass.lifting.emitter import Emitter, braces, rule
from pobi.sass.lifting.memory import address

_WARP_BITS = 32 * 32  # that one register of every thread holds


def _product(
    code: Emitter, shape: tuple[int, int, int], suffix: str, source_bits: int, result_bits: int
) -> None:
    (m, n, k), is_sparse = shape, "metadata" in code.instruction.operands
    results = [code.temporary() for _ in range(m * n * result_bits // _WARP_BITS)]
    a = code.words("a", m * k * source_bits // _WARP_BITS >> is_sparse)
    b, c = code.words("b", k * n * source_bits // _WARP_BITS), code.words("c", len(results))
    operands = [braces(each) for each in (results, a, b, c)]
    if is_sparse:
        operands += [code.word("metadata"), str(code.instruction.number("selector"))]
    code.effect(f"mma{'.sp' * is_sparse}.sync.aligned.m{m}n{n}k{k}.row.col{suffix} {', '.join(operands)}")
    code.write("d", results)


def _shape(code: Emitter) -> tuple[int, int, int]:
    """Its three numbers are written with nothing between them, and the second is always 8."""
    shape = code.modifier("shape")
    rows = "16" if shape.startswith("16") else "8"
    return int(rows), 8, int(shape[len(rows) + 1 :])


@rule("HMMA")
def _hmma(code: Emitter) -> None:
    result, source = code.modifier("d").lower(), code.modifier("type").lower()
    suffix = f".{result}.{source}.{source}.{result}"
    _product(code, (16, 8, int(code.modifier("k"))), suffix, int(source[-2:]), int(result[1:]))


@rule("IMMA")
def _imma(code: Emitter) -> None:
    a, b = code.modifier("a").lower(), code.modifier("b").lower()
    suffix = f"{'.satfinite' * code.instruction.has('SAT')}.s32.{a}.{b}.s32"
    _product(code, _shape(code), suffix, int(a[1:]), 32)


@rule("BMMA")
def _bmma(code: Emitter) -> None:
    _product(code, _shape(code), f".s32.b1.b1.s32.{code.modifier('logic').lower()}.popc", 1, 32)


@rule("DMMA")
def _dmma(code: Emitter) -> None:
    results, c = [code.temporary("b64") for _ in range(2)], code.words("c", 4)
    operands = [results, [code.pair("a")], [code.pair("b")], [code.join(*c[:2]), code.join(*c[2:])]]
    opcode = f"mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64.{floats.rounding(code)}"
    code.effect(f"{opcode} {', '.join(map(braces, operands))}")
    code.write("d", [word for result in results for word in code.split(result)])


@rule("LDSM")
def _ldsm(code: Emitter) -> None:
    results = [code.temporary() for _ in range(int(code.modifier("count")))]
    opcode = f"ldmatrix.sync.aligned.m8n8.x{len(results)}{'.trans' * code.instruction.has('T')}.shared.b16"
    code.effect(f"{opcode} {braces(results)}, {address(code, 'S')}")
    code.write("d", results)


@rule("MOVM")
def _movm(code: Emitter) -> None:
    result = code.temporary()
    code.effect(f"movmatrix.sync.aligned.m8n8.trans.b16 {result}, {code.word('a')}")
    code.write("d", result)
