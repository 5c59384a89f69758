"""Nests containers of every kind, damages their fields at any level, and reads them."""

import struct

from pobi.containers import bundle, find_code
from pobi.errors import PobiError
from tests.containers import images

PTX = images.module(first=1, second=2)
SECTION_NAMES = [".nv_fatbin", "__nv_relfatbin", ".text"]
FLAGS = [0, images.LZ4, images.ZSTD, images.ZSTD | images.ONE_FAMILY, images.ONE_ARCHITECTURE]
EXTREMES = [0, 1, 8, 64, 0xFFFF, 1 << 24, (1 << 30) - 1, 1 << 30, 1 << 31, 1 << 40, 1 << 63, -1, -16, -64]
# Such as symbol tables, hashes, notes and versions, which a full ELF reader follows.
SECTION_TYPES = [*range(20), 0x6FFFFFF6, 0x6FFFFFFC, 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF, 0x70000003]


def damage(rng, content, headers=64):
    """Sometimes change something: mostly a field in the first `headers` bytes, or the last if negative."""
    if rng.random() > 0.2 or len(content) < 16:
        return content
    damaged = bytearray(content)
    start, end = (0, min(headers, len(content))) if headers > 0 else (len(content) + headers, len(content))
    anywhere = rng.randrange(len(content))
    match rng.choices(range(5), weights=[12, 3, 1, 1, 1])[0]:
        case 0:
            size = rng.choice([1, 2, 4, 4, 8, 8])
            offset = rng.randrange(start, end - size + 1) // size * size
            old = int.from_bytes(damaged[offset : offset + size], "little")
            new = rng.choice(
                [rng.choice(EXTREMES), old + rng.randint(-9, 9), old ^ 1 << rng.randrange(8 * size)]
            )
            damaged[offset : offset + size] = (new % (1 << 8 * size)).to_bytes(size, "little")
        case 1:
            damaged[anywhere] = rng.randrange(256)
        case 2:
            del damaged[anywhere:]
        case 3:
            damaged[anywhere:anywhere] = rng.randbytes(rng.randint(1, 16))
        case 4:
            damaged += content[anywhere:] * rng.choice([1, 100])
    return bytes(damaged)


def some(rng, make):
    return [make(rng) for _ in range(rng.choice([1, 1, 1, 2, 3]))]


def entry(rng):
    if rng.random() < 0.1:
        content = images.machine_code_with_lines(80, PTX, flags=rng.choice(FLAGS))
        return damage(rng, content, rng.choice([64, 144, -64]))
    if rng.random() < 0.2:
        return damage(rng, images.machine_code(rng.choice([75, 90])))
    content = images.entry(PTX, rng.choice([52, 80, 120]), flags=rng.choice(FLAGS))
    return damage(rng, content, rng.choice([64, 64, 80]))  # the last takes in the compressed frame's header


def fatbin(rng):
    return damage(rng, images.fatbin(*some(rng, entry)), 16)


def host_object(rng):
    names = rng.sample(SECTION_NAMES, rng.randint(1, 3))
    content = bytearray(images.host_object({name: b"".join(some(rng, fatbin)) for name in names}))
    count = len(names) + 2
    if rng.random() < 0.3:
        header = len(content) - 64 * rng.randint(1, count)
        struct.pack_into("<IQ", content, header + 4, rng.choice(SECTION_TYPES), rng.choice([0, 0x800]))
        struct.pack_into("<II", content, header + 40, rng.randrange(count + 1), rng.randrange(count))
    return damage(rng, damage(rng, bytes(content), -64 * count))


def archive(rng):
    content = bytearray(images.archive(*some(rng, host_object)))
    if rng.random() < 0.2:
        content[56:66] = f"{rng.choice(EXTREMES):<10}"[:10].encode()
    return damage(rng, bytes(content), 68)


def image(rng):
    make = rng.choices([fatbin, host_object, archive, None], weights=[4, 4, 1, 1])[0]
    return make(rng) if make else damage(rng, rng.choice([PTX, images.cubin(80)]))


def generate(rng):
    return damage(rng, bundle.write_images(some(rng, image)), 32) if rng.random() < 0.2 else image(rng)


def read(content, rng):
    outcome = "accepted"
    for code in find_code(content, "input"):
        try:
            code.sources(rng.choice([52, 80, 120]))
        except PobiError as error:
            outcome = type(error).__name__
    return outcome
