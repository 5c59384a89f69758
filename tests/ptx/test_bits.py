"""Bit instructions against bit-by-bit definitions and the manual's examples."""

import pytest

from tests.ptx.harness import integer_edges, kernel, mask, signed

WORDS = integer_edges(32)
PATTERNS = WORDS[-2:]
COUNTS = [0, 1, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 0x10003, 0xFFFFFFFF]


def bit(value, position):
    return value >> position & 1


def from_bits(bits):
    return sum(value << position for position, value in enumerate(bits))


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_logic(device, bits):
    columns = [integer_edges(bits)] * 2
    device.check(f"and.b{bits} %d, %a, %b", bits, [bits] * 2, columns, lambda a, b: a & b)
    device.check(f"or.b{bits} %d, %a, %b", bits, [bits] * 2, columns, lambda a, b: a | b)
    device.check(f"xor.b{bits} %d, %a, %b", bits, [bits] * 2, columns, lambda a, b: a ^ b)
    device.check(f"not.b{bits} %d, %a", bits, [bits], columns[:1], lambda a: ~a)
    device.check(f"cnot.b{bits} %d, %a", bits, [bits], columns[:1], lambda a: a == 0)


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_shift_counts_clamp_at_the_width(device, bits):
    shape = bits, [bits, 32], [integer_edges(bits), COUNTS]
    device.check(f"shl.b{bits} %d, %a, %b", *shape, lambda a, b: a << min(b, bits))
    device.check(f"shr.u{bits} %d, %a, %b", *shape, lambda a, b: a >> b)
    device.check(f"shr.s{bits} %d, %a, %b", *shape, lambda a, b: signed(a, bits) >> b)
    device.check(f"shr.b{bits} %d, %a, 0x10001", *shape, lambda a, b: 0)


def test_lop3_of_the_manuals_constants_gives_each_table(device):
    body = [
        f"lop3.b32 %r1, 0xF0F0F0F0, 0xCCCCCCCC, 0xAAAAAAAA, {table}; st.u32 [%out+{4 * table}], %r1;"
        for table in range(256)
    ]
    assert device.run(kernel("\n".join(body)), 256) == [table * 0x01010101 for table in range(256)]


def test_lop3_with_a_predicate(device):
    code = "setp.ne.u32 %p2, %c, 0; lop3.and.b32 _|%p1, %a, %b, 0, 0xF0 & 0xCC, %p2; selp.u32 %d, 1, 0, %p1"
    device.check(code, 32, [32] * 3, [WORDS, WORDS, [0, 1]], lambda a, b, c: bool(a & b and c))


@pytest.mark.parametrize("mode", ["clamp", "wrap"])
def test_funnel_shifts_masks_and_extensions(device, mode):
    def limit(count):
        return min(count, 32) if mode == "clamp" else count % 32

    shape = 32, [32] * 3, [PATTERNS, PATTERNS, COUNTS]
    device.check(f"shf.l.{mode}.b32 %d, %a, %b, %c", *shape, lambda a, b, c: (b << 32 | a) << limit(c) >> 32)
    device.check(f"shf.r.{mode}.b32 %d, %a, %b, %c", *shape, lambda a, b, c: (b << 32 | a) >> limit(c))
    device.check(
        f"bmsk.{mode}.b32 %d, %a, %b", 32, [32] * 2, [COUNTS] * 2, lambda a, b: mask(limit(b)) << limit(a)
    )
    shape = 32, [32] * 2, [WORDS, COUNTS]
    device.check(f"szext.{mode}.u32 %d, %a, %b", *shape, lambda a, b: a & mask(limit(b)))
    device.check(f"szext.{mode}.s32 %d, %a, %b", *shape, lambda a, b: limit(b) and signed(a, limit(b)))


@pytest.mark.parametrize("bits", [32, 64])
def test_counting_and_finding_bits(device, bits):
    def magnitude(a):
        return ~a & mask(bits) if bit(a, bits - 1) else a

    shape = [bits], [integer_edges(bits)]
    device.check(f"popc.b{bits} %d, %a", 32, *shape, int.bit_count)
    device.check(f"clz.b{bits} %d, %a", 32, *shape, lambda a: bits - a.bit_length())
    device.check(f"brev.b{bits} %d, %a", bits, *shape, lambda a: int(f"{a:0{bits}b}"[::-1], 2))
    device.check(f"bfind.u{bits} %d, %a", 32, *shape, lambda a: a.bit_length() - 1)
    device.check(f"bfind.s{bits} %d, %a", 32, *shape, lambda a: magnitude(a).bit_length() - 1)
    device.check(f"bfind.shiftamt.u{bits} %d, %a", 32, *shape, lambda a: bits - a.bit_length() if a else -1)


@pytest.mark.parametrize("type", ["u32", "s32", "u64", "s64"])
def test_extracting_a_field(device, type):
    bits = int(type[1:])

    def expected(a, start, length):
        field = [bit(a, position) for position in range(start % 256, bits)][: length % 256]
        fill = type[0] == "s" and length % 256 and (field[-1] if field else bit(a, bits - 1))
        return from_bits(field + [int(fill)] * bits)

    columns = [[*integer_edges(bits)[-3:], 0x55555555], COUNTS, COUNTS]
    device.check(f"bfe.{type} %d, %a, %b, %c", bits, [bits, 32, 32], columns, expected)


@pytest.mark.parametrize("bits", [32, 64])
def test_inserting_a_field(device, bits):
    def expected(a, b, start, length):
        field = range(start % 256, start % 256 + length % 256)
        return from_bits(bit(a, at - field.start) if at in field else bit(b, at) for at in range(bits))

    columns = [integer_edges(bits)[-1:], integer_edges(bits)[-2:], COUNTS, COUNTS]
    device.check(f"bfi.b{bits} %d, %a, %b, %c, %e", bits, [bits, bits, 32, 32], columns, expected)


def test_finding_the_nth_set_bit(device):
    def expected(word, base, offset):
        offset = signed(offset, 32)
        path = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
        found = [position for position in path if bit(word, position)][max(abs(offset), 1) - 1 :]
        return found[0] if found else -1

    offsets = [offset & mask(32) for offset in (0, 1, -1, 2, -3, 9, 32, -32, 33, -(2**31))]
    columns = [[0, 0xAAAAAAAA, mask(32), *PATTERNS], [0, 2, 3, 17, 31], offsets]
    device.check("fns.b32 %d, %a, %b, %c", 32, [32] * 3, columns, expected)


def test_permuting_bytes(device):
    def expected(a, b, selectors):
        source = (b << 32 | a).to_bytes(8, "little")
        nibbles = [selectors >> shift & 15 for shift in (0, 4, 8, 12)]
        picked = [source[nibble] if nibble < 8 else 255 * (source[nibble - 8] > 127) for nibble in nibbles]
        return int.from_bytes(bytes(picked), "little")

    selectors = [0x3210, 0x4567, 0x89AB, 0xFEDC, 0xFFFF70C1]
    device.check("prmt.b32 %d, %a, %b, %c", 32, [32] * 3, [[0x7F80017E], [0x91A223B4], selectors], expected)


@pytest.mark.parametrize(
    ("mode", "source_byte"),
    [
        ("f4e", lambda selector, byte: selector + byte),
        ("b4e", lambda selector, byte: (selector - byte) % 8),
        ("rc8", lambda selector, byte: selector),
        ("ecl", max),
        ("ecr", min),
        ("rc16", lambda selector, byte: selector % 2 * 2 + byte % 2),
    ],
)
def test_permute_modes(device, mode, source_byte):
    def expected(c):
        return int.from_bytes(bytes(source_byte(c % 4, byte) for byte in range(4)), "little")

    device.check(f"prmt.b32.{mode} %d, 0x03020100, 0x07060504, %a", 32, [32], [range(8)], expected)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("and.pred %p3, %p1, !%p2", lambda a, b: a and not b),
        ("or.pred %p3, %p1, %p2", lambda a, b: a or b),
        ("xor.pred %p3, %p1, %p2", lambda a, b: a != b),
        ("not.pred %p3, %p1", lambda a, b: not a),
    ],
)
def test_logic_on_predicates(device, code, expected):
    code = f"setp.ne.u32 %p1, %a, 0; setp.ne.u32 %p2, %b, 0; {code}; selp.u32 %d, 1, 0, %p3"
    device.check(code, 32, [32, 32], [[0, 1]] * 2, expected)


@pytest.mark.parametrize("type", ["b16", "s32", "u64", "f32", "f64"])
def test_selection_keeps_every_bit(device, type):
    bits = int(type[1:])
    code = f"setp.ne.u32 %p1, %c, 0; selp.{type} %d, %a, %b, %p1"
    columns = [integer_edges(bits), integer_edges(bits), [0, 1]]
    device.check(code, bits, [bits, bits, 32], columns, lambda a, b, c: a if c else b)
