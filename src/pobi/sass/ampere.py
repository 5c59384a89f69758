"""The instructions of sm_80, sm_86 and sm_89. Another generation is another table like this one.

Most encodings are facts that Mesa's NAK compiler has published. The rest were worked out from what
ptxas makes of our own test kernels and of PyTorch's. Roles: `d` is the result, `p` and `q` are predicates
that are written, `a`, `b` and `c` are sources, and `r`, `s` and `t` are predicates that are read.
"""

from pobi.sass.encoding import (
    Decoding,
    Entry,
    Field,
    choice,
    fixed,
    flag,
    ignored,
    in_every_form,
    number,
    operand,
    predicate,
    register,
    sources,
    target,
    when,
)
from pobi.sass.instruction import Constant, File, Register

TABLE: dict[int, Entry] = {}


def _exact(opcode: int, name: str, *fields: Field, is_uniform: bool = False) -> None:
    TABLE[opcode] = Entry(name, fields, is_uniform)


def _arithmetic(opcode: int, name: str, *fields: Field, uniform: int = 0) -> None:
    """`uniform` is the opcode of its twin in the uniform unit."""
    TABLE.update(in_every_form(opcode, Entry(name, fields)))
    if uniform:
        TABLE.update(in_every_form(uniform, Entry(name, fields, is_uniform=True)))


_D, _UD = register("d", 16), register("d", 16, File.UNIFORM)
_A, _B, _C = register("a", 24), register("b", 32), register("c", 64)
_P, _Q = predicate("p", 81), predicate("q", 84)
_R, _S = predicate("r", 87, 90), predicate("s", 77, 80)
_ALWAYS = fixed(87, 4, 7)
_NO_P = fixed(81, 3, 7)
_FTZ, _SAT, _X = flag("FTZ", 80), flag("SAT", 77), flag("X", 74)
_UNSIGNED = choice("U32", [73], "U32 -")
_ROUNDING = choice("rounding", range(78, 80), "- RM RP RZ")
_TO_WHOLE = choice("rounding", range(78, 80), "- FLOOR CEIL TRUNC")
_FLOAT_TEST = choice("test", range(76, 80), "F LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU T")
_LOGIC = choice("logic", range(74, 76), "AND OR XOR")

# Moves and bits
_arithmetic(0x002, "MOV", _D, sources("b"), fixed(72, 4, 15))
_exact(0x882, "MOV", _D, number("b", 32, 32), is_uniform=True)
_exact(0xC82, "MOV", _D, _B, fixed(91, 1, 1), is_uniform=True)
_exact(0x3C2, "R2UR", _P, _UD, _A)
_arithmetic(0x003, "P2R", _D, sources("ab"), number("byte", 76, 2), uniform=0x083)
_arithmetic(0x004, "R2P", sources("ab"), number("byte", 76, 2), uniform=0x084)
_arithmetic(0x007, "SEL", _D, sources("ab"), _R, uniform=0x087)
_arithmetic(
    0x012, "LOP3", _P, _D, sources("abc"), number("table", 72, 8), _R, flag("PAND", 80), uniform=0x092
)
_PERMUTATION = choice("mode", range(72, 75), "- F4E B4E RC8 ECL ECR RC16")
_arithmetic(0x016, "PRMT", _D, sources("abc"), _PERMUTATION, uniform=0x096)
_SHIFT = choice("direction", [76], "L R"), flag("W", 75), choice("type", range(73, 75), "S64 U64 S32 U32")
_arithmetic(0x019, "SHF", _D, sources("abc"), *_SHIFT, flag("HI", 80), uniform=0x099)
_arithmetic(0x01A, "SGXT", _D, sources("ab"), flag("W", 75), _UNSIGNED, uniform=0x09A)
_arithmetic(0x01B, "BMSK", _D, sources("ab"), flag("W", 75), uniform=0x09B)
_arithmetic(0x100, "FLO", _D, _P, sources("b", "n"), _UNSIGNED, flag("SH", 74), uniform=0x0BD)
_arithmetic(0x101, "BREV", _D, sources("b"), uniform=0x0BE)
_arithmetic(0x109, "POPC", _D, sources("b", "n"), uniform=0x0BF)
_TABLES = operand("table", lambda at: at.bits(64, 3) | at.bits(72, 5) << 3), number("other table", 16, 8)
_THIRD = operand(
    "t", lambda at: at.register(File.UNIFORM_PREDICATE if at.bits(67) else File.PREDICATE, 68), 71
)
_exact(0x81C, "PLOP3", _P, _Q, _R, _S, _THIRD, *_TABLES)
_exact(0x89C, "PLOP3", _P, _Q, _R, _S, _THIRD, *_TABLES, is_uniform=True)
_arithmetic(0x01F, "PLOP3.SIGN", _P, _Q, sources("abc"), number("table", 72, 8), number("other table", 16, 8))

# Integers
_INTEGER_TEST = choice("test", range(76, 79), "F LT EQ LE GT NE GE T"), _UNSIGNED, _LOGIC, flag("EX", 72)
_arithmetic(0x00C, "ISETP", _P, _Q, sources("ab"), _R, predicate("s", 68, 71), *_INTEGER_TEST, uniform=0x08C)
_arithmetic(0x010, "IADD3", _D, _P, _Q, sources("abc", "n"), _R, _S, _X, uniform=0x090)
_LEA = number("shift", 75, 5), _R, flag("HI", 80), _X, flag("SX32", 73)
_arithmetic(0x011, "LEA", _D, _P, sources("abc", "nl"), *_LEA, uniform=0x091)
_arithmetic(0x013, "IABS", _D, sources("b"))
_arithmetic(0x014, "VABSDIFF", _D, _P, sources("abc"), _UNSIGNED)
_arithmetic(0x015, "VABSDIFF4", _D, _P, sources("abc"), _UNSIGNED, flag("ACC", 75))
_arithmetic(0x017, "IMNMX", _D, sources("ab"), _R, _UNSIGNED)
_arithmetic(0x024, "IMAD", _D, _P, sources("abc", "n"), _R, _UNSIGNED, _X, uniform=0x0A4)
_arithmetic(0x025, "IMAD.WIDE", _D, _P, sources("abc", "n"), _R, _UNSIGNED, _X, uniform=0x0A5)
_arithmetic(0x027, "IMAD.HI", _D, _P, sources("abc", "n"), _R, _UNSIGNED, _X)
_DOT = choice("shape", range(76, 78), "4A 2A.LO ? 2A.HI"), choice("a", [73], "U S"), choice("b", [74], "U S")
_arithmetic(0x026, "IDP", _D, sources("abc"), *_DOT)
_arithmetic(0x038, "I2I", _D, sources("b"), choice("to", range(76, 78), "U8 S8 U16 S16"))
_NARROW = {0: "U8", 1: "S8", 2: "U16", 3: "S16", 0x16: "U4", 0x17: "S4", 0x1C: "U2", 0x1D: "S2"}
_arithmetic(0x039, "I2IP", _D, sources("abc"), choice("to", [76, 77, 78, 72, 73], _NARROW))

# Floats
_arithmetic(0x008, "FSEL", _D, sources("ab", "na"), _R, _FTZ)
_arithmetic(0x009, "FMNMX", _D, sources("ab", "na"), _R, _FTZ, flag("NAN", 81), flag("XORSIGN", 82))
_arithmetic(0x00A, "FSET", _D, sources("ab", "na"), _R, _FLOAT_TEST, _FTZ, _LOGIC)
_arithmetic(0x00B, "FSETP", _P, _Q, sources("ab", "na"), _R, _FLOAT_TEST, _FTZ, _LOGIC)
_SCALE = choice("scale", range(84, 87), "? D8 D4 D2 - M2 M4 M8")
_arithmetic(0x020, "FMUL", _D, sources("ab", "na"), _FTZ, _SCALE, _ROUNDING, _SAT)
_arithmetic(0x021, "FADD", _D, sources("ab", "na"), _FTZ, _ROUNDING, _SAT)
_arithmetic(0x023, "FFMA", _D, sources("abc", "na"), _FTZ, _ROUNDING, _SAT)
_arithmetic(0x028, "DMUL", _D, sources("ab", "na"), _ROUNDING)
_arithmetic(0x029, "DADD", _D, sources("ac", "na"), _ROUNDING)
_DOUBLE_TEST = choice("test", range(76, 80), "MIN LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU MAX")
_arithmetic(0x02A, "DSETP", _P, _Q, sources("ab", "na"), _R, _DOUBLE_TEST, _LOGIC)
_arithmetic(0x02B, "DFMA", _D, sources("abc", "na"), _ROUNDING)
_arithmetic(0x102, "FCHK", _P, sources("ab", "na"))
_FUNCTION = choice("function", range(74, 78), "COS SIN EX2 LG2 RCP RSQ RCP64H RSQ64H SQRT TANH")
_arithmetic(0x108, "MUFU", _D, sources("b", "nah"), _FUNCTION, flag("F16", 73))

# Pairs of halves
_BFLOAT = flag("BF16", 85)
_arithmetic(0x030, "HADD2", _D, sources("ab", "nah"), _SAT, flag("F32", 78), _FTZ)
_RELU = flag("RELU", 79), when(79, [_ALWAYS])
_FUSED = _D, sources("abc", "nah"), _SAT, *_RELU, _FTZ, _BFLOAT
_arithmetic(0x031, "HFMA2", *_FUSED)
_arithmetic(0x035, "HFMA2", *_FUSED)  # the same, on the tensor cores' unit
_arithmetic(0x032, "HMUL2", _D, sources("ab", "nah"), _SAT, _FTZ)
_HALF_TEST = _R, _FLOAT_TEST, _FTZ, choice("logic", range(69, 71), "AND OR XOR")
_arithmetic(0x033, "HSET2", _D, sources("ab", "nah"), *_HALF_TEST, flag("BF", 71))
_arithmetic(0x034, "HSETP2", _P, _Q, sources("ab", "nah"), *_HALF_TEST, flag("H_AND", 71))
_arithmetic(
    0x040, "HMNMX2", _D, sources("ab", "nah"), _R, _FTZ, flag("NAN", 81), flag("XORSIGN", 82), _BFLOAT
)

# Conversions. Those with 64 bits on either side have opcodes of their own.
_TO_FLOAT = choice("to", range(75, 78), "? F16 F32 F64 BF16")
_FROM_FLOAT = choice("from", range(84, 87), "? F16 F32 F64 BF16")
_INTEGERS = "U8 U16 U32 U64 S8 S16 S32 S64"
for _wider in (0, 0x0C):
    _arithmetic(0x104 + _wider, "F2F", _D, sources("b", "nah"), _FTZ, _TO_FLOAT, _FROM_FLOAT, _ROUNDING)
    _TO_INTEGER = choice("to", [75, 76, 72], _INTEGERS), _FROM_FLOAT, _TO_WHOLE, flag("NTZ", 77)
    _arithmetic(0x105 + _wider, "F2I", _D, sources("b", "nah"), _FTZ, *_TO_INTEGER)
    _FROM_INTEGER = choice("from", [84, 85, 74], _INTEGERS)
    _arithmetic(0x106 + _wider, "I2F", _D, sources("b", "h"), _TO_FLOAT, _FROM_INTEGER, _ROUNDING)
    _arithmetic(0x107 + _wider, "FRND", _D, sources("b", "nah"), _FTZ, _TO_FLOAT, _FROM_FLOAT, _TO_WHOLE)
_arithmetic(0x045, "I2F", _D, sources("b"), _TO_FLOAT, _FROM_INTEGER, _ROUNDING)
_PACKED = flag("RELU", 75), choice("to", [76], "F16 BF16"), choice("rounding", range(79, 81), "- ? ? RZ")
_arithmetic(0x03E, "F2FP", _D, sources("abc", "na"), *_PACKED, flag("SATFINITE", 77), flag("MERGE_C", 78))

# Memory. An address is `a`, times its stride, plus the uniform register `u` and the offset.
_SIZE = choice("size", range(73, 76), "U8 S8 U16 S16 - 64 128")
_ORDER = choice(
    "order", range(77, 81), {0: "", 4: "CONSTANT", 5: "SM", 7: "GPU", 10: "SYS", 11: "SYS", 12: "SYS"}
)
_EVICTION = ignored(84, 3)
_OFFSET = number("offset", 40, 24, is_signed=True)
_STRIDE = choice("stride", range(78, 80), "- X4 X8 X16")
_COMBINATIONS = "ADD MIN MAX INC DEC AND OR XOR"
_COMBINE = choice("combine", range(87, 91), f"{_COMBINATIONS} EXCH")
_ATOMIC_TYPE = choice("type", range(73, 76), "U32 S32 U64 F32 F16X2 S64 F64")


def _near(uniform: int) -> tuple[Field, ...]:
    return _A, when(91, [register("u", uniform, File.UNIFORM)]), _OFFSET


def _far(uniform: int, is_wide: int = 90, describes: int = 76) -> tuple[Field, ...]:
    """The uniform register is either part of the address, or `describes` how to cache the memory."""
    added = [register("u", uniform, File.UNIFORM)]
    with_uniform = [
        when(describes, [ignored(uniform, 6), ignored(101)], added),
        flag("WIDE", is_wide),
        fixed(72, 1, 1),
    ]
    return _A, when(91, with_uniform, [flag("WIDE", 72)]), _ORDER, _EVICTION


_PREFETCH = ignored(68, 2)
_GENERIC_OFFSET = when(91, [_OFFSET], [number("offset", 32, 32, is_signed=True)])
_LOADS_IF = operand(
    "r", lambda at: Register(File.PREDICATE, (7 - at.bits(64, 3)) if at.bits(64, 3) else None), 67
)
for _with_uniform in (0x300, 0x900):
    _exact(_with_uniform | 0x81, "LDG", _D, *_far(32), _OFFSET, _LOADS_IF, _SIZE, _NO_P, _PREFETCH)
    _exact(_with_uniform | 0x86, "STG", *_far(64), _OFFSET, _B, _SIZE)
    _ATOMIC = _D, *_far(64, 70, 71), _OFFSET, _B, _COMBINE, _ATOMIC_TYPE
    _exact(_with_uniform | 0xA8, "ATOMG", *_ATOMIC, _NO_P)
    _exact(_with_uniform | 0x8A, "ATOM", _P, *_ATOMIC)
_exact(0x980, "LD", _D, *_far(32), _GENERIC_OFFSET, _SIZE, _PREFETCH)
_exact(0x985, "ST", *_far(64), _OFFSET, _B, _SIZE)
_exact(0x385, "ST", *_far(64), _GENERIC_OFFSET, register("b", 64), _SIZE)
_exact(
    0x98E,
    "RED",
    *_far(64, 90, 71),
    _OFFSET,
    _B,
    choice("combine", range(87, 90), _COMBINATIONS),
    _ATOMIC_TYPE,
)
_CAST = choice("cast", range(87, 89), "- CAST ? CAST.SPIN")
_exact(0x3A9, "ATOMG.CAS", _D, *_far(64), _OFFSET, _B, _C, _ATOMIC_TYPE, _NO_P)
_exact(0x38B, "ATOM.CAS", _P, _D, *_far(64), _OFFSET, _B, _C, _ATOMIC_TYPE, _CAST)
_exact(0x3AA, "QSPC", _P, _D, _A, _OFFSET, flag("WIDE", 72), choice("space", range(73, 75), "G L S"))
_CACHE = choice("action", range(87, 91), "PF1 PF2 WB IV IVALL RS ? WBALL ? PML2 DML2 RML2")
_exact(0x98F, "CCTL", _A, ignored(32, 32), ignored(72), _CACHE)


def _place_in_bank(at: Decoding) -> Constant:
    """The offset has a sign only if a register is added to it."""
    index = at.instruction.operands.get("a")
    is_indexed = index is not None and isinstance(index.value, Register) and index.value.number is not None
    return Constant(at.bits(54, 5), at.signed(38, 16) if is_indexed else at.bits(38, 16))


_BANK = operand("b", _place_in_bank)
_exact(0xB82, "LDC", _D, _A, _BANK, _SIZE)
_exact(0xABB, "LDC", _D, _A, _BANK, _SIZE, fixed(91, 1, 1), is_uniform=True)
_exact(0xAB9, "LDC", _D, _BANK, _SIZE, is_uniform=True)
_exact(0x983, "LDL", _D, *_near(32), _SIZE, _EVICTION)
_exact(0x984, "LDS", _D, *_near(32), _SIZE, _STRIDE)
_MATRICES = choice("count", range(72, 74), "1 2 4"), flag("T", 78)
_exact(0x83B, "LDSM", _D, *_near(32), *_MATRICES)
for _with_uniform in (0x300, 0x900):
    _exact(_with_uniform | 0x87, "STL", *_near(64), _B, _SIZE, _EVICTION)
    _exact(_with_uniform | 0x88, "STS", *_near(64), _B, _SIZE, _STRIDE)
    _exact(_with_uniform | 0x8C, "ATOMS", _D, *_near(64), _B, _COMBINE, _ATOMIC_TYPE, _STRIDE)
_exact(0x38D, "ATOMS.CAS", _D, _A, _OFFSET, _B, _C, _ATOMIC_TYPE, _STRIDE, _CAST)
_TALLY = choice("tally", [87, 88, 89, 90, 74], {0x19: "ARRIVE", 0x0A: "INC"})  # each thread adds one
_exact(0xF8C, "ATOMS.TALLY", _D, *_near(64), _TALLY, _STRIDE)
_exact(0xF8A, "ATOM.TALLY", _P, _D, *_far(64, 70, 71), _OFFSET, _TALLY)
_exact(0x9B0, "ARRIVES", *_near(64), fixed(73, 3, 5))
_COPY_OFFSETS = number("shared offset", 44, 20, is_signed=True), number("offset", 32, 12, is_signed=True)
_COPY_HINTS = (
    ignored(64, 6),
    ignored(71, 2),
    ignored(81),
    ignored(101),
    _EVICTION,
    fixed(76, 1, 1),
    fixed(91, 1, 1),
)
_COPY = flag("WIDE", 70), _SIZE, flag("ZFILL", 82), _R
_exact(0xFAE, "LDGSTS", register("b", 16), _A, *_COPY_OFFSETS, *_COPY, *_COPY_HINTS)
_exact(
    0x992, "MEMBAR", choice("kind", range(79, 81), "SC ALL"), choice("scope", range(76, 79), "CTA SM GPU SYS")
)
_exact(0x9AB, "ERRBAR")  # it waits for errors to be reported
_exact(0x9AF, "LDGDEPBAR")

# Warps and blocks
_LANES = choice("mode", range(58, 60), "IDX UP DOWN BFLY")
_LANE, _SEGMENT = number("b", 53, 5), number("c", 40, 13)
for _opcode, _operands in {
    0x389: (_B, _C),
    0x589: (_B, _SEGMENT),
    0x989: (_LANE, _C),
    0xF89: (_LANE, _SEGMENT),
}.items():
    _exact(_opcode, "SHFL", _P, _D, _A, *_operands, _LANES)
_VOTE = choice("mode", range(72, 74), "ALL ANY EQ")
_exact(0x806, "VOTE", _D, _P, _R, _VOTE)
_exact(0x886, "VOTE", _UD, register("p", 81, File.UNIFORM_PREDICATE), _R, _VOTE)
_exact(0x3A1, "MATCH", _P, _D, _A, choice("mode", [79], "ALL ANY"), flag("U64", 73))
_exact(0x3C4, "REDUX", _UD, _A, choice("combine", range(78, 81), "AND OR XOR SUM MIN MAX"), flag("S32", 73))
_arithmetic(0x148, "WARPSYNC", sources("b", "n"), _ALWAYS, flag("EXCLUSIVE", 86))
_arithmetic(0x15D, "NANOSLEEP", sources("b"), _ALWAYS)
_BARRIER = (
    choice("mode", range(77, 79), "SYNC ARV RED"),
    choice("combine", range(74, 76), "POPC AND OR"),
    _R,
    ignored(80),
)
_NAME, _COUNT = number("name", 54, 4), number("count", 42, 12)
_exact(0xB1D, "BAR", _NAME, _COUNT, *_BARRIER)
_exact(0x51D, "BAR", register("name", 32), _COUNT, *_BARRIER)
_exact(0x91D, "BAR", _NAME, register("count", 32), *_BARRIER)
_exact(0x31D, "BAR", register("both", 32), *_BARRIER)
_exact(0x31C, "B2R", _D, _P, fixed(78, 2, 1))
_exact(0x91A, "DEPBAR", ignored(32, 6), number("count", 38, 6), number("counter", 44, 3), flag("LE", 47))
_exact(0x919, "S2R", _D, number("special", 72, 8))
_exact(0x9C3, "S2R", _D, number("special", 72, 8), is_uniform=True)
_exact(0x805, "S2R", _D, number("special", 72, 8), flag("64", 80))

# Tensor cores
_SPARSE = register("metadata", 40), number("selector", 48, 2), ignored(50)
_HMMA = choice("d", [76], "F16 F32"), choice("type", range(82, 84), "F16 BF16 TF32")
_exact(0x23C, "HMMA", _D, _A, _B, _C, choice("k", [75, 78], "8 16 4 32"), *_HMMA, when(73, _SPARSE))
_IMMA_SHAPE = choice("shape", [75, 85, 86], "8816 ? 8832 ? 16816 16832 16864 168128")
_IMMA_TYPES = choice("a", [76, 83], "U8 S8 U4 S4"), choice("b", [78, 84], "U8 S8 U4 S4")
_IMMA = _IMMA_SHAPE, *_IMMA_TYPES, flag("SAT", 82), fixed(74, 1, 1), when(72, _SPARSE)
_exact(0x237, "IMMA", _D, _A, _B, _C, *_IMMA)
_BMMA = choice("shape", [75, 76], "88128 168128 168256"), choice("logic", [78], "XOR AND")
_exact(0x23D, "BMMA", _D, _A, _B, _C, *_BMMA, fixed(74, 1, 1), fixed(80, 1, 1))
_exact(0x23F, "DMMA", _D, _A, _B, _C, _ROUNDING)
_exact(0x23A, "MOVM", _D, _A)

# Textures and surfaces. The second opcode of each has its handle in a register.
_HANDLE = operand("handle", lambda at: Constant(at.bits(54, 5), 4 * at.bits(40, 14)))
_GEOMETRY = choice("geometry", range(61, 64), "1D 2D 3D CUBE A1D A2D ? ACUBE")
_READ = _D, _C, _A, _B, number("channels", 72, 4), flag("AOFFI", 76), _NO_P, _EVICTION, ignored(90)
_SAMPLE = *_READ, flag("SCR", 60), _GEOMETRY
_LEVEL = choice("level", range(87, 90), "? LZ ? LL")
_SURFACE = choice("geometry", range(61, 64), "1D ? A1D 2D A2D 3D"), _ORDER, _EVICTION
_IN_BYTES = fixed(72, 1, 1)
_CHANNELS = {1: "1", 3: "2", 15: "4"}
_BOUNDS = choice("bounds", range(59, 61), "IGN NEAR TRAP")
for _opcodes, _name, _fields in [
    ((0xB60, 0x361), "TEX", (*_SAMPLE, _LEVEL, flag("DC", 78))),
    ((0xB66, 0x367), "TLD", (*_SAMPLE, _LEVEL, flag("CL", 77), flag("MS", 78))),
    ((0xB63, 0x364), "TLD4", (*_SAMPLE, choice("channel", range(87, 89), "R G B A"), flag("DC", 78))),
    ((0xB6C, 0x36D), "TXD", (*_READ, choice("geometry", range(61, 64), "1D 2D ? ? A1D A2D"))),
]:
    _exact(_opcodes[0], _name, *_fields, _HANDLE)
    _exact(_opcodes[1], _name, *_fields, register("handle", 32), fixed(59, 1, 1))
for _opcode, _handle in {0xB99: _HANDLE, 0x99A: register("handle", 64)}.items():
    _exact(_opcode, "SULD", _D, _A, _handle, *_SURFACE, _BOUNDS, _SIZE, _IN_BYTES, _NO_P)
    _exact(_opcode + 4, "SUST", _A, _B, _handle, *_SURFACE, _BOUNDS, _SIZE, _IN_BYTES)
    _exact(
        _opcode + 2, "SUST.P", _A, _B, _handle, *_SURFACE, _BOUNDS, choice("count", range(72, 76), _CHANNELS)
    )
_exact(0x59F, "SURED", _A, _B, _HANDLE, *_SURFACE, _BOUNDS, _COMBINE, _ATOMIC_TYPE, _IN_BYTES)

# Control
_exact(0x918, "NOP")
_exact(0x946, "YIELD", _R)
_CONVERGENCE = number("barrier", 16, 4)
_exact(0x945, "BSSY", _CONVERGENCE, target(30), _R)
_exact(0x941, "BSYNC", _CONVERGENCE, _R)
_exact(0x942, "BREAK", _CONVERGENCE, _R)
_exact(0x355, "BMOV", _D, number("barrier", 24, 6), flag("CLEAR", 84))
_exact(0x356, "BMOV", number("barrier", 24, 6), _B, flag("PQUAD", 84))
_MASK = when(91, [operand("mask", lambda at: at.register(File.UNIFORM, 24), 30)])
_exact(0x947, "BRA", _R, _MASK, target(48), choice("if", range(32, 34), "- U DIV CONV"))
_exact(0x949, "BRX", _R, _A, target(48))
_exact(0x958, "BRX", _R, register("a", 24, File.UNIFORM), target(48), fixed(91, 1, 1))
_exact(0x944, "CALL", _R, target(48), flag("NOINC", 86))
_exact(0x344, "CALL", _R, _A, target(48), flag("NOINC", 86))
_exact(0x343, "CALL.ABS", _R, _A, flag("NOINC", 86))
_ABSOLUTE = operand("target", lambda at: 4 * at.bits(34, 48))
_exact(0x943, "CALL.ABS", _R, _ABSOLUTE, flag("NOINC", 86))
_exact(0x950, "RET", _R, _A, when(85, [_ABSOLUTE], [target(48)]), flag("NODEC", 86))
_exact(0x34E, "LEPC", _D)
_exact(0x94D, "EXIT", _R)
_exact(0x95C, "BPT", number("code", 34, 3), choice("mode", range(84, 87), "? ? ? TRAP"))
