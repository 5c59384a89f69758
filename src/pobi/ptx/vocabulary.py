"""The names that PTX defines. They tell a mistake from a feature that pobi lacks."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The parser skips these instructions' operands, which have forms of their own.
UNSUPPORTED_OPCODES = _words(
    """
    wgmma tcgen05
    tensormap multimem clusterlaunchcontrol fabric
    """
)

# Their operands may select parts of registers.
VIDEO_OPCODES = _words(
    """
    vadd vsub vabsdiff vmin vmax vshl vshr vmad vset
    vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4
    """
)

# These make an otherwise supported instruction unsupported.
UNSUPPORTED_MODIFIERS = {
    "cvt": _words("e4m3x4 e5m2x4 e2m1x4 e2m3x4 e3m2x4 ue8m0x2 s2f6x2 rs"),
    "fma": _words("oob"),
    "prefetch": _words("tensormap"),
    "cp": _words("bulk reduce"),
    **dict.fromkeys(_words("st red"), _words("async bulk")),
    **dict.fromkeys(_words("add sub min max neg"), _words("u8x4 s8x4")),
}

_AXES = ("x", "y", "z")
_VECTOR_REGISTERS = _words("tid ntid ctaid nctaid clusterid nclusterid cluster_ctaid cluster_nctaid")
_SCALAR_REGISTERS = _words(
    """
    laneid warpid nwarpid smid nsmid gridid is_explicit_cluster cluster_ctarank cluster_nctarank
    lanemask_eq lanemask_le lanemask_lt lanemask_ge lanemask_gt
    clock clock_hi clock64 globaltimer globaltimer_lo globaltimer_hi
    total_smem_size aggr_smem_size dynamic_smem_size current_graph_exec
    reserved_smem_offset_begin reserved_smem_offset_end reserved_smem_offset_cap
    reserved_smem_offset_0 reserved_smem_offset_1
    """
)
SPECIAL_VECTORS = frozenset(f"%{name}" for name in _VECTOR_REGISTERS)
SPECIAL_REGISTERS = frozenset(
    [f"%{name}" for name in _SCALAR_REGISTERS]
    + [f"{name}.{axis}" for name in SPECIAL_VECTORS for axis in _AXES]
    + [f"%envreg{number}" for number in range(32)]
    + [f"%pm{number}{width}" for number in range(8) for width in ("", "_64")]
)
