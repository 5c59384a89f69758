"""Writes the emulator's tables and semantics as C++, from what the tinygrad package holds of AMD's data."""

import re
from typing import NamedTuple

import mpmath
from tinygrad.renderer.amd.dsl import FixedBitField, Inst
from tinygrad.runtime.autogen.amd.rdna3 import enum, ins
from tinygrad.runtime.autogen.amd.rdna3.operands import OPERANDS
from tinygrad.runtime.autogen.amd.rdna3.str_pcode import PCODE

from tests.emulator.corrections import corrected
from tests.emulator.pseudocode import Type, Untranslatable, parse
from tests.emulator.translator import Translator
from tests.emulator.values import BIT, I64, U32, U64, Value, variable

# An instruction is of the first encoding that has both its fixed bits and its opcode.
SCALAR = ["SOP1", "SOPC", "SOPP", "SOPK", "SOP2"]
VECTOR = ["VOPD", "VOP3P", "VOP3SD", "VOP3", "VOPC", "VOP1", "VOP2"]
MEMORY = ["SMEM", "DS", "FLAT", "GLOBAL", "SCRATCH", "MUBUF"]
ENCODINGS = [*SCALAR, *VECTOR, *MEMORY]

_SOURCE_FIELDS = [
    ("src0", "vsrc0", "ssrc0", "data", "data0"),
    ("src1", "vsrc1", "ssrc1", "data1"),
    ("src2",),
]
_SATURATING = re.compile(r"V_(PK_)?(ADD|SUB|SUBREV|MAD|MUL)_(NC_)?[IU](16|32)(_[IU]\d+)?|V_DOT[48]_.*")

U8, U16, U128 = Type("u", 8), Type("u", 16), Type("u", 128)
_WAVE_NAMES = {
    "SCC": Value("u64(wave.scc)", BIT, lambda new: f"wave.scc = {new};"),
    "EXEC": Value("wave.pair(kExec)", U64, lambda new: f"wave.set_pair(kExec, {new});"),
    "EXEC_LO": Value("u64(wave.sgprs[kExec])", U32),
    "EXECZ": Value("u64(wave.mask(kExec) == 0)", BIT),
    "VCCZ": Value("u64(wave.mask(kVcc) == 0)", BIT),
    "M0": Value("u64(wave.sgprs[kM0])", U32),
    "PC": Value("x.pc", I64, lambda new: f"wave.pc = {new};"),
    "WAVE32": Value("u64(wave.size == 32)", BIT),
    "WAVE64": Value("u64(wave.size == 64)", BIT),
    "IEEE": Value("u64(wave.is_ieee())", BIT),
    "SIMM16": Value("x.immediate", U16),
    "SIMM32": Value("x.literal", U32),
    "SRC0": Value("x.source_register", U32),
    "DST": Value("x.result_register", U32),
    "VDST": Value("x.result_register", U32),
}
_ALU_NAMES = {
    **_WAVE_NAMES,
    **{f"S{index}": Value(f"x.sources[{index}][lane]", U64) for index in range(3)},
    "D0": variable("result", U64),
    "MASK": variable("mask", BIT),
    "laneId": Value("lane", U32),
    **{name: Value(f"x.{name.lower()}", U8) for name in ["NEG", "OPSEL", "OPSEL_HI"]},
}
_MEMORY_NAMES = {
    **_WAVE_NAMES,
    "ADDR": Value("x.address", U32),
    "ADDR_BASE": Value("x.address", U32),
    "DATA": variable("x.data[0]", U128),
    "DATA2": variable("x.data[1]", U128),
    "DATA0": Value("x.source_register", U32),
    "VDATA": Value("x.data[0]", U128, lambda new: f"x.data[0] = x.returned = {new};"),
    "RETURN_DATA": variable("x.returned", U128),
    "OFFSET": Value("x.immediate", U16),
    "OFFSET0": Value("(x.immediate & 255)", U8),
    "OFFSET1": Value("(x.immediate >> 8)", U8),
}


class Semantics(NamedTuple):
    body: str
    flags: list[str]


def _name(op):
    return re.sub(r"_E(32|64)$", "", op.name)


def _pseudocode():
    texts = {}
    for op, text in PCODE.items():
        texts.setdefault(_name(op), text)
    return corrected(texts)


def translate(name, encoding, texts, saturates=False):
    """Raises Untranslatable."""
    if name not in texts or encoding in ("SMEM", "MUBUF"):
        raise Untranslatable("no pseudocode")
    translator = Translator(_MEMORY_NAMES if encoding in MEMORY else _ALU_NAMES, texts, saturates)
    code = translator.body(parse(texts[name]))
    read, written = translator.read, translator.written
    is_per_lane = encoding not in SCALAR and not re.search(r"VGPR\[(?!laneId)", texts[name])
    traits = {
        "kWritesResult": "D0" in written,
        "kWritesMask": "MASK" in written,
        "kReadsResult": "D0" in read,
        "kHasLiteral": "SIMM32" in read,
        "kAddsOffset": bool({"OFFSET", "OFFSET0"} & read),
        "kOncePerWave": not is_per_lane,
    }
    if encoding not in MEMORY:
        code = _for_lanes(code, written) if is_per_lane else _once(code)
    return Semantics(code, [flag for flag, holds in traits.items() if holds])


def _once(code):
    return f"const u64 lane = 0;\nu64& result = x.results[0];\n{code}"


def _for_lanes(code, written):
    return f"""u64 masks = 0;
for (u64 left = x.active; left; left &= left - 1) {{
const u64 lane = __builtin_ctzll(left);
u64 result = x.results[lane], mask = x.mask >> lane & 1;
{code}
{"x.results[lane] = result;" if "D0" in written else ""}
{"masks |= mask << lane;" if "MASK" in written else ""}
}}
x.mask = masks;"""


def _format(operands, fields):
    for field in fields:
        if field in operands:
            format, bits, place = operands[field]
            match = re.search(r"_(PK2_)?(BF|F|I|M)\d+$", format.name)
            kinds = {"BF": "kBfloat", "F": "kFloat", "I": "kSigned", "M": "kMask"}
            kind = kinds[match[2]] if match else "kBits"
            is_packed = "PK2" in format.name and bits == 32
            is_scalar = place.name in ("OPR_SREG", "OPR_SDST")
            return f"{{{bits}, Format::{kind}, {int(is_packed)}, {int(is_scalar)}}}"
    return "{}"


def _semantics_source(texts):
    functions, rows = {}, []

    def function_for(body):
        return functions.setdefault(body, f"semantics{len(functions)}")

    for encoding in ENCODINGS:
        for op in getattr(enum, f"{encoding}Op"):
            name, operands = _name(op), OPERANDS.get(op, {})
            run, saturating, flags = "nullptr", "nullptr", []
            try:
                body, flags = translate(name, encoding, texts)
                run = function_for(body)
                if _SATURATING.fullmatch(name):
                    saturating = function_for(translate(name, encoding, texts, saturates=True).body)
            except Untranslatable:
                pass  # The emulator has code of its own for it, or stops when it meets it.
            sources = ", ".join(_format(operands, fields) for fields in _SOURCE_FIELDS)
            result = _format(operands, ("vdst", "sdst", "sdata"))
            rows.append(
                f'{{"{name}", Encoding::{encoding}, {op.value}, {{{sources}}}, {result}, '
                f"{' | '.join(flags) or 0}, {run}, {saturating}}},"
            )
    definitions = [
        f"static void {name}(Wave& wave, Operands& x) {{\n{body}\n}}" for body, name in functions.items()
    ]
    return [*definitions, "const std::vector<Opcode> kOpcodes = {", *rows, "};"]


def _patterns():
    for encoding in ENCODINGS:
        layout = getattr(ins, encoding)
        fixed = [field for _, field in layout._fields if isinstance(field, FixedBitField)]
        mask = sum(field.mask << field.lo for field in fixed)
        bits = sum(field.default << field.lo for field in fixed)
        opcode = "opx" if encoding == "VOPD" else "op"
        yield f"{{Encoding::{encoding}, {mask:#x}, {bits:#x}, {encoding}::{opcode}, {layout._base_size}}},"


def _fields():
    for name, layout in vars(ins).items():
        if isinstance(layout, type) and issubclass(layout, Inst) and layout is not Inst:
            yield f"namespace {name} {{"
            for field_name, field in layout._fields:
                yield f"constexpr Field {field_name}{{{field.lo}, {field.hi - field.lo + 1}}};"
            yield "}"


def _constants():
    for item in [*enum.HWREG, *enum.MSG]:
        yield f"constexpr unsigned {item.name} = {item.value};"
    with mpmath.workprec(1400):
        digits = int(2 / mpmath.pi * 2**1201)
    yield f'constexpr char kTwoOverPiBits[] = "{digits:01201b}";'


def generate():
    """The text of each file by its name."""
    header = [
        "#pragma once",
        '#include "field.h"',
        "namespace emulator {",
        f"enum class Encoding {{{', '.join(ENCODINGS)}}};",
        *_fields(),
        *_constants(),
        "}",
    ]
    source = [
        '#include "numbers.h"',
        '#include "opcode.h"',
        '#include "wave.h"',
        "namespace emulator {",
        *_semantics_source(_pseudocode()),
        "const std::vector<Pattern> kPatterns = {",
        *_patterns(),
        "};",
        "}",
    ]
    return {"encodings.h": "\n".join(header) + "\n", "semantics.cpp": "\n".join(source) + "\n"}
