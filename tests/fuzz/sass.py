"""Damages cubins, in their tables and in their instructions, and lifts what is left."""

import functools
import shutil

from pobi.ir.verifier import verify
from pobi.sass import SassModule, ampere
from pobi.sass.cubin import Cubin
from pobi.sass.encoding import UnknownEncodingError, decode
from tests.fuzz.containers import damage
from tests.sass import cubins
from tests.sass.device import assemble
from tests.support.random_kernels import FEATURES
from tests.support.random_kernels import generate as generate_kernel

OPCODES = sorted(ampere.TABLE)
TRIES = 200


@functools.cache
def real_cubin(seed):
    return assemble(generate_kernel(seed, features=FEATURES, statements=4).ptx)


def instruction(rng):
    """One that the decoder accepts, if a few tries find one, since only those reach the lifter."""
    opcode = rng.choice(OPCODES)
    for _ in range(TRIES):
        word = opcode | rng.choice([7, 7, rng.randrange(16)]) << 12
        for first, count in ((16, 8), (24, 8), (32, 8), (40, 24), (64, 8), (81, 3), (84, 3), (87, 4)):
            word |= rng.choice([0, 0, rng.randrange(8), (1 << count) - 1, rng.getrandbits(count)]) << first
        for _ in range(rng.randrange(5)):
            word ^= 1 << rng.randrange(72, 92)
        try:
            decode(ampere.TABLE, word, 0)
            break
        except UnknownEncodingError:
            continue
    return word.to_bytes(16, "little")


def with_damaged_code(rng, content):
    file, damaged = Cubin(memoryview(content), "input"), bytearray(content)
    section = file.section(next(iter(file.kernels.values())).section)
    for _ in range(rng.randint(1, 3)):
        start = section.offset + rng.randrange(section.size // 16) * 16
        if rng.random() < 0.3:
            damaged[start : start + 16] = instruction(rng)
        else:
            damaged[start + rng.randrange(13)] ^= 1 << rng.randrange(8)
    return bytes(damaged)


def generate(rng):
    if shutil.which("nvcc") and rng.random() < 0.3:
        content = real_cubin(rng.randrange(8))
    else:
        content = cubins.cubin(k=[*(instruction(rng) for _ in range(rng.randint(0, 3))), *cubins.SQUARES])
    if rng.random() < 0.3:
        return with_damaged_code(rng, content)
    for _ in range(rng.choice([0, 5, 15])):
        content = damage(rng, content, rng.choice([64, min(len(content), 2500), -min(len(content), 1000)]))
    return content


def read(content, rng):
    module = SassModule(content, "input")
    for name in list(module.interfaces)[:2]:
        list(module.listing(name))
        verify(module.translate(name))
    return "accepted"
