"""Assembles modules from valid statements, mutates them, and takes them through the front end."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.verifier import verify
from pobi.jit.index import encode_index
from pobi.ptx import PtxModule
from tests.ptx import demand
from tests.ptx.harness import HEADER, kernel
from tests.ptx.test_module import DEBUG_PTX, OLD_PTX, TRITON_PTX

STATEMENTS = Path(__file__).with_name("statements.ptx").read_text().splitlines()[1:]
DEMANDED = [demand.statement(form) for form in demand.FORMS]
# A module gets those that its statements name.
DECLARATIONS = {
    "nothing": demand.DECLARATIONS,
    "twice|c": """.visible .func (.param .b32 y) twice(.param .b32 x) {
        .reg .b32 %x; .reg .b64 %at; mov.u64 %at, x; ld.local.u32 %x, [%at]; st.param.b32 [y], %x; ret; }
        .const .u64 c[2] = {twice, twice};""",
    "swap": """.func (.reg .v2 .b32 y) swap(.reg .v2 .b32 x) {
        .reg .b32 %a; alloca.u32 %a, 8; mov.b32 y.x, x.y; }
        .extern .func (.param .b64 p) malloc(.param .b64 n);""",
    "many": """.func many(.reg .b32 n, .param .b32 rest[]) {
        ld.param.b32 n, rest[n]; ld.param.b32 n, [rest+4]; }""",
    "picture": ".global .texref picture = {filter_mode = linear};",
    "name": '.file 1 "a\\\\b\\346.cu", 1, 2 .section .debug_str { $name: .b8 97, 98, 0 }',
}
TOP_LEVEL = [
    ".visible .global .attribute(.managed) .align 8 .f64 grid[2][3] = {{1.5, 0d4000000000000000}, {-1e3}};",
    ".global .v2 .u16 pairs[] = {{1, 2}, {3, 4}}; .const .u64 pointer = generic(pairs) + 2;",
    ".common .global .u8 bytes[9]; .global .u8 packed[2] = {0xFF(bytes + 1), 0xFF00(generic(bytes))};",
    f".const .b8 table[40] = {{{', '.join(map(str, range(40)))}}};",
    ".weak .func original() .noreturn { trap; } .visible .func other(); .alias other, original;",
    ".entry second(.param .align 16 .b8 big[64], .param .u64 .ptr .global p) .reqntid 8, 4 .maxnreg 32 { }",
    ".extern .global .u32 elsewhere;",
    ".shared .f32 tile[8][8]; .entry third { .reg .b32 %r; ld.u32 %r, [tile]; }",
]

NUMBERS = [
    *map(str, [0, -1, 3, 255, 1 << 16, 1 << 24, 1 << 27, (1 << 31) - 1, 1 << 32, 1 << 40, (1 << 64) - 1]),
    *["1e999", "0.5", "0f7FC00000", "0d7FF0000000000000", "1 << 63", "1 / 0", "9" * 5000],
]
ODDITIES = [
    *[".pred", ".b128", ".v4", ".v8", ".f16x2", ".f32x2", ".b8", ".tf32", ".texref", ".reg", ".param", ".x"],
    *[
        "[]",
        "[0]",
        "[%r1]",
        "_",
        "{}",
        "{_, _}",
        "()",
        "!",
        "-",
        "|",
        "@%p1",
        "<",
        "k",
        "out",
        "%tid",
        "WARP_SZ",
    ],
    *["{", "}", '"', "/*", "//", "\n", "\0", "\r", "\ufeff", "²", "٣", "\x1c", "\xa0", "#", ":", "::", "."],
]
OPERANDS = [
    *["_", "{}", "{_, _}", "{%r1, %r2}", "{%rd1, %h1, %p1, 1.5}", "%r1|%p1", "_|_", "!%p1", "%p1", "%h1"],
    *["%rd1", "-1", "1.5", "1 << 40", "k", "top", "out", "argument", "argument[%r1]"],
    *["%tid", "%clock64", "%is_explicit_cluster"],
    *["[0]", "[k]", "[%out]", "[argument+99]", "[%rd1, {}]", "[%rd1, %r1]", "[1.5, _, {_, k}]"],
]
OPERAND = re.compile(r"(?<=[ (])(?:\[[^]]*\]|\{[^{};]*\}|[^\s,;()]+)(?=[,;)])")
PIECE = re.compile(r"\s+|[.%$]?[\w$]+(?:::\w+)*|.")


def kind_of(piece):
    """Pieces of one kind can often stand in for each other."""
    if re.fullmatch(r"\.(?:[busf]|bf)\d.*", piece):
        return "type"
    return "number" if piece[0].isdigit() else "word" if piece[0].isalpha() else piece[0]


def pieces_by_kind():
    kinds = defaultdict(list)
    for piece in sorted(set(PIECE.findall(" ".join([*STATEMENTS, *DEMANDED, *TOP_LEVEL, DEBUG_PTX])))):
        kinds[kind_of(piece)].append(piece)
    kinds["number"] = NUMBERS
    return kinds


KINDS = pieces_by_kind()


def mutate(rng, text):
    operands = list(OPERAND.finditer(text))
    if operands and rng.random() < 0.3:
        operand = rng.choice(operands)
        return text[: operand.start()] + rng.choice(OPERANDS) + text[operand.end() :]
    return mutate_piece(rng, text)


def mutate_piece(rng, text):
    pieces = PIECE.findall(text)
    places = [place for place, piece in enumerate(pieces) if not piece.isspace()]
    if not places:
        return text
    words = [place for place in places if pieces[place][-1].isalnum()] or places
    place = rng.choice(rng.choice([places, words, words]))
    piece, end = pieces[place], place + rng.randint(1, 8)
    match rng.choices(range(7), weights=[30, 10, 10, 10, 10, 3, 1])[0]:
        case 0:
            pieces[place] = rng.choice(KINDS[kind_of(piece)] or ODDITIES)
        case 1:
            pieces[place] = pieces[rng.choice(words)]
        case 2:
            pieces[place] = rng.choice(["", piece]) + rng.choice(ODDITIES)
        case 3:
            pieces[place] = rng.choice(
                ["", piece + rng.choice(KINDS["."]), piece + rng.choice(KINDS["type"])]
            )
        case 4:
            pieces[place] = rng.choice(rng.choice([NUMBERS, KINDS["%"]]))
        case 5:
            pieces[place:end] = rng.choice([[], pieces[place:end] * 2])
        case 6:  # shows work that grows faster than the text
            run = "".join(pieces[place:end])
            pieces[place:end] = [run * (rng.choice([300, 100_000]) // len(run))]
    return "".join(pieces)


def declarations_for(text):
    return [lines for names, lines in DECLARATIONS.items() if re.search(rf"\b(?:{names})\b", text)]


def assemble(statements, declarations):
    return kernel("\n".join([demand.PRELUDE, *statements, "end:"]), "\n".join(declarations))


def generate(rng):
    if rng.random() < 0.1:
        return mutate(rng, rng.choice([DEBUG_PTX, OLD_PTX, TRITON_PTX])).encode()
    statements = [rng.choice(rng.choice([STATEMENTS, DEMANDED])) for _ in range(rng.randint(1, 3))]
    statements = list(dict.fromkeys(statements))
    declarations = declarations_for(" ".join(statements)) + rng.sample(TOP_LEVEL, rng.choice([0, 0, 1, 2]))
    for _ in range(rng.randint(1, 2)):
        parts = rng.choice([statements, declarations or statements])
        index = rng.randrange(len(parts))
        parts[index] = mutate(rng, parts[index])
    text = assemble(statements, declarations)
    if rng.random() < 0.05:
        text = mutate(rng, text)
    if rng.random() < 0.02:
        text = text[: rng.randrange(len(text))]
    return text.encode(rng.choices(["utf-8", "utf-16", "utf-32"], weights=[50, 1, 1])[0])


def read(content, rng):
    linked = [HEADER + rng.choice(TOP_LEVEL)] if rng.random() < 0.1 else []
    module = PtxModule([content, *linked])
    encode_index(module.index)
    # A fatbin's kernels are translated with no check beforehand.
    with suppress(InvalidPtxError):
        module.check()
    for interface in module.index.kernels:
        with suppress(UnsupportedError):
            program = module.translate(interface.name)
            verify(program)
            for instr in program.kernel.instructions():
                module.locate(instr.line)
    return "accepted"
