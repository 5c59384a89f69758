"""What an OpenCL device can do, as its target string says: `opencl:fp64:sub-groups-32`."""

from dataclasses import dataclass, fields

from pobi.errors import PobiError


@dataclass(frozen=True)
class Features:
    cpu: bool = False
    denormals: bool = False
    fp16: bool = False
    fp64: bool = False
    ieee_divide: bool = False  # f32 division and square root can be asked to round correctly
    int64_atomics: bool = False
    repeats_loads: bool = False  # the driver may load again after a barrier, instead of saving the value
    sub_groups_32: bool = False  # with ballots and shuffles that are right in divergent code


FEATURES = tuple(field.name.replace("_", "-") for field in fields(Features))


def parse_target(target: str) -> Features:
    name, *features = target.split(":")
    if name != "opencl" or not set(features).issubset(FEATURES):
        raise PobiError(
            f"unknown target {target!r}: write opencl, then ':feature' for any of {', '.join(FEATURES)}"
        )
    return Features(**{feature.replace("-", "_"): True for feature in features})
