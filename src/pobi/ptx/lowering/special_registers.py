"""The values of PTX's special registers (PTX ISA 10)."""

from pobi.errors import UnsupportedError
from pobi.ir.builder import Builder
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Special, Type
from pobi.ptx.lowering.packing import pack
from pobi.ptx.lowering.symbols import ProgramSymbols

_PREFIXES = {"%tid": "thread", "%ntid": "block_dim", "%ctaid": "block", "%nctaid": "grid_dim"}
_SPECIALS = {
    **{f"{name}.{axis}": Special(f"{prefix}_{axis}") for name, prefix in _PREFIXES.items() for axis in "xyz"},
    "%laneid": Special.LANE,
    "%warpid": Special.WARP,
    "%smid": Special.PROCESSOR,
    "%nsmid": Special.PROCESSOR_COUNT,
    "%dynamic_smem_size": Special.DYNAMIC_SHARED_SIZE,
    # Cooperative groups look here for the grid's barrier.
    "%envreg1": Special.GRID_WORKSPACE_HIGH,
    "%envreg2": Special.GRID_WORKSPACE_LOW,
    # Each block is a cluster by itself.
    **{f"%clusterid.{axis}": Special(f"block_{axis}") for axis in "xyz"},
    **{f"%nclusterid.{axis}": Special(f"grid_dim_{axis}") for axis in "xyz"},
}
_CONSTANTS = {
    "%nwarpid": 64,  # it need only exceed every %warpid; this is sm_80's
    "%cluster_ctarank": 0,
    "%cluster_nctarank": 1,
    **{f"%cluster_ctaid.{axis}": 0 for axis in "xyz"},
    **{f"%cluster_nctaid.{axis}": 1 for axis in "xyz"},
    **{f"%envreg{number}": 0 for number in (0, *range(3, 32))},
    # The manual leaves the performance counters' values undefined.
    **{f"%pm{number}{width}": 0 for number in range(8) for width in ("", "_64")},
}

# Each mask is its value for lane 0 shifted left by the lane, and then perhaps inverted.
_LANE_MASKS = {
    "%lanemask_eq": (1, False),
    "%lanemask_ge": (-1, False),
    "%lanemask_gt": (-2, False),
    "%lanemask_lt": (-1, True),
    "%lanemask_le": (-2, True),
}
# The first bit of each register within the clock, and its type.
_CLOCKS = {
    "%clock": (0, Type.I32),
    "%clock_hi": (32, Type.I32),
    "%clock64": (0, Type.I64),
    "%globaltimer": (0, Type.I64),
    "%globaltimer_lo": (0, Type.I32),
    "%globaltimer_hi": (32, Type.I32),
}


def read_special_register(code: Builder, symbols: ProgramSymbols, name: str) -> Value:
    if name in _SPECIALS:
        return code.special(_SPECIALS[name])
    if name in _LANE_MASKS:
        first_mask, inverted = _LANE_MASKS[name]
        mask = code.op(Op.SHL, first_mask, code.special(Special.LANE))
        return code.invert(mask) if inverted else mask
    if name in _CLOCKS:
        first_bit, type = _CLOCKS[name]
        return code.resize(code.op(Op.LSHR, code.op(Op.CLOCK), first_bit), type)
    if name in _CONSTANTS:
        return Const(Type.I32, _CONSTANTS[name])
    if name == "%is_explicit_cluster":
        return Const(Type.PRED, 0)
    if name == "%gridid":
        return pack(code, [code.special(Special.GRID_ID_LOW), code.special(Special.GRID_ID_HIGH)])
    if name == "%reserved_smem_offset_1":
        return code.op(Op.ADDRESS, to=Type.I32, attrs=Attrs(variable=symbols.group_scratch(code.function)))
    raise UnsupportedError(f"pobi has no {name} register yet")
