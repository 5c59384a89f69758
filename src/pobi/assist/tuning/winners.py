"""Writes a version in the form that `native/core/winners.cpp` reads. docs/tuning.md describes it."""

from pobi.assist.tuning.conditions import Conditions
from pobi.assist.tuning.targets import Target
from pobi.assist.tuning.versions import Version
from pobi.jit import wire
from pobi.jit.cache import digest

SUFFIX = ".winner"
ANY_DEVICE = ""

_MAGIC = b"\x7fpobiwin"
_VERSION = 1


def encode_conditions(target: Target, conditions: Conditions, device: str) -> bytes:
    geometry = conditions.geometry
    return b"".join(
        [
            wire.text(target.kernel),
            wire.blob(target.module_digest),
            wire.u32(target.reference.capability),
            wire.text(device),
            wire.u32(*geometry.grid, *geometry.block, geometry.shared_size),
            wire.blob(conditions.mask),
            wire.blobs(conditions.choices),
            wire.u32(len(conditions.pointers)),
            *(wire.u32(each.offset, each.first) + wire.u64(each.distance) for each in conditions.pointers),
        ]
    )


def encode_winner(target: Target, device: str, version: Version) -> bytes:
    recipe, rewrite = version.recipe, version.rewrite
    body = b"".join(
        [
            encode_conditions(target, version.conditions(target), device),
            wire.u32(*recipe.launched_grid, *recipe.launched_block, version.shared_size),
            wire.text(f"{rewrite.kernel if rewrite else target.kernel} {recipe.encode()}"),
            wire.blob(rewrite.code if rewrite else b""),
            wire.u32(bool(recipe.constants)),
        ]
    )
    return _MAGIC + wire.u32(_VERSION) + digest(body) + body
