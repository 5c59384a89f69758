"""Where the emulator departs from AMD's pseudocode, and why.

Each entry is a pattern for instruction names, a pattern in their pseudocode, and what replaces it. An entry
that no longer applies is an error, so a change in the pseudocode cannot go unnoticed.
"""

import re

_WHOLE = r"(?s)\A.*"


def _for_each_float(names, old, new, types=("f16", "f32", "f64")):
    return [(f"{names}_{type.upper()}", old, new.replace("fN", type)) for type in types]


def _division(type, bias, scale):
    """The three steps fit together only like this: the quotient of the scaled operands is scaled back."""
    suffix = type.upper()
    direction = f"exponent(S2.{type}) > {bias} ? {scale} : -{scale}"
    gap = f"exponent(S2.{type}) - exponent(S1.{type})"
    return [
        # An operand that is not scaled passes through, and each lane has its own flag.
        (f"V_DIV_SCALE_{suffix}", r"VCC = 0x0LL;", f"D0.{type} = S0.{type}; MASK = 0;"),
        (f"V_DIV_SCALE_{suffix}", r"VCC = 0x1LL;", "MASK = 1;"),
        # Comparing with DENORM asks whether a value is below the normal range of the instruction's type.
        (f"V_DIV_SCALE_{suffix}", r"1\.0 / [^=]+ == DENORM.f64", f"is_tiny({type[1:]}'1.0 / S1.{type})"),
        (f"V_DIV_SCALE_{suffix}", r"((?:S2\.\w+ / )?S1\.\w+) == DENORM\.\w+", r"is_tiny(\1)"),
        # A denominator so large that its reciprocal is tiny must shrink.
        (f"V_DIV_SCALE_{suffix}", rf"(?s)(&& \(is_tiny.*?ldexp\(S0\.{type}, )", r"\1-"),
        # On a card the flag is also set for a zero, and whenever the exponents allow a tiny quotient.
        (f"V_DIV_SCALE_{suffix}", r"D0\.\w+ = NAN", r"MASK = 1; \g<0>"),
        (f"V_DIV_SCALE_{suffix}", r"is_tiny\(S2[^)]*\)", rf"(\g<0> || {gap} <= {1 - bias})"),
        (
            f"V_DIV_FMAS_{suffix}",
            r"2\.0F? \*\* \d+ \* fma\((.*)\)",
            rf"scaled_fma(\1, {direction})",
        ),
        # It is the quotient that has overflowed, since an infinite denominator was dealt with earlier.
        (f"V_DIV_FIXUP_{suffix}", rf"exponent\(S1\.{type}\) ==", f"exponent(S0.{type}) =="),
    ]


CORRECTIONS = [
    # The pseudocode reckons with real numbers, so evaluating it in floats rounds or overflows too soon.
    *_for_each_float("V_RNDNE", _WHOLE, "D0.fN = round_to_even(S0.fN)"),
    *_for_each_float("V_LDEXP", _WHOLE, "D0.fN = ldexp(S0.fN, S1.i32)", ["f32", "f64"]),
    *_for_each_float("V_LDEXP", _WHOLE, "D0.fN = ldexp(S0.fN, S1.i16)", ["f16"]),
    *_for_each_float("V_SIN", _WHOLE, "D0.fN = sin_of_turns(S0.fN)", ["f16", "f32"]),
    *_for_each_float("V_COS", _WHOLE, "D0.fN = cos_of_turns(S0.fN)", ["f16", "f32"]),
    ("V_TRIG_PREOP_F64", r"result = 64'F.*", "result = two_over_pi_bits(shift);"),
    # The manual's notes on an instruction say more than its pseudocode.
    ("V_FREXP_EXP_.*", r"exponent\((S0\.\w+)\) - \d+ \+ 1", r"frexp_exponent(\1)"),  # as C's frexp
    *_for_each_float("V_FRACT", _WHOLE, "D0.fN = fraction(S0.fN)", ["f32", "f64"]),  # always below 1
    ("V_(RCP|RCP_IFLAG|RSQ|SQRT|EXP|LOG)_F32", r"S0\.f32", "flushed(S0.f32)"),  # no denormals in any mode
    ("V_(RCP|RCP_IFLAG|RSQ|SQRT|EXP|LOG)_F32", r"D0\.f32 = ([^;\n]*)", r"D0.f32 = flushed(\1)"),
    ("V_(RCP|RSQ|SQRT)_F64", r"D0\.f64 = (.*)", r"D0.f64 = rough(\1)"),  # good to 2**29 ulp
    # Each half of a wave64 permutes on its own (section 12.5.2).
    ("DS_B?PERMUTE_B32", r"32'I(\(VGPR.*) % 32;", r"32'U\1 % 32 + (i & 32);"),
    *_division("f32", 127, 64),
    *_division("f64", 1023, 128),
    # This one has no third source.
    ("V_FMAC_DX9_ZERO_F32", r"S2\.f32", "D0.f32"),
    # Not faults: the operand code picks the half, does the rounding, and keeps a bit of a mask for a lane.
    ("V_FMA_MIXHI_F16", r"D0\[31 : 16\]", "D0[15 : 0]"),
    ("V_CVT_PK_RTZ_F16_F32", r".*ROUND_MODE.*", ""),
    ("V_.*", r"\b(VCC|EXEC|D0)\.u64\[laneId\]|\bD1\b", "MASK"),
]


def corrected(pseudocode):
    """Takes and returns the text of each instruction by its name."""
    result = dict(pseudocode)
    for names, old, new in CORRECTIONS:
        changes = 0
        for name in filter(re.compile(names).fullmatch, result):
            result[name], count = re.subn(old, new, result[name])
            changes += count
        assert changes, f"the correction {old!r} of {names} no longer applies"
    return result
