"""Computes the device math library's polynomials and constants.

    python tools/fit_math.py > native/include/pobi/math/coefficients.h

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to the minimax one. Its
coefficients are rounded one at a time, lowest first, and the rest are fitted again to make up for each
rounding. It gets the fewest terms that meet its tolerance.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mpmath import mp

Real = Any  # mpmath has no type annotations
Function = Callable[[Real], Real]

mp.prec = 400
PRECISIONS = {"float": 24, "double": 53}
NODES = 96
MOST_TERMS = 32


@dataclass(frozen=True)
class Fit:
    """`weight` turns the polynomial's error into a relative error of the function that uses it."""

    name: str
    meaning: str
    function: Function
    interval: tuple[float, float]
    weight: Function
    tolerance: float = 0.25  # in units of 2 ** -precision
    types: tuple[str, ...] = ("float", "double")


def rounded(value: Real, type: str) -> Real:
    with mp.workprec(PRECISIONS[type]):
        return +value


def literal(value: Real, type: str = "double") -> str:
    return f"{float(value):.8e}f" if type == "float" else repr(float(value))


def solve(moments: list[Real], targets: list[Real], terms: int, type: str) -> list[Real]:
    """Solves the normal equations, for one rounded coefficient after another."""
    known: list[Real] = []
    for first in range(terms):
        rows = range(first, terms)
        matrix = mp.matrix([[moments[i + j] for j in rows] for i in rows])
        rest = [targets[i] - mp.fdot(known, moments[i : i + first]) for i in rows]
        known.append(rounded(mp.lu_solve(matrix, rest)[0], type))
    return known


def coefficients(fit: Fit, type: str) -> tuple[list[Real], float]:
    """The polynomial, and its largest weighted error in units of 2 ** -precision."""
    low, high = map(mp.mpf, fit.interval)
    nodes = [(low + high + (high - low) * mp.cospi((k + 0.5) / mp.mpf(NODES))) / 2 for k in range(NODES)]
    samples = [(x, fit.function(x), fit.weight(x)) for x in nodes]
    moments = [mp.fsum(w**2 * x**k for x, _, w in samples) for k in range(2 * MOST_TERMS)]
    targets = [mp.fsum(w**2 * x**k * y for x, y, w in samples) for k in range(MOST_TERMS)]
    for terms in range(2, MOST_TERMS):
        found = solve(moments, targets, terms, type)
        worst = max(abs(w * (mp.fdot(found, (x**k for k in range(terms))) - y)) for x, y, w in samples)
        error = float(mp.ldexp(worst, PRECISIONS[type]))
        if error <= fit.tolerance:
            return found, error
    raise ValueError(f"{fit.name} in {type} misses its tolerance: narrow its interval")


def odd_tail(name: str, function: Function, limit: float, tolerance: float = 0.25) -> Fit:
    return Fit(
        f"{name}_tail",
        f"{name}(x) = x + x^3 p(x^2)",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        (0, limit**2),
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        tolerance,
    )


def unit_tail(name: str, function: Function, limit: float, tolerance: float) -> Fit:
    return Fit(
        f"{name}_tail",
        f"{name}(x) = 1 + x p(x)",
        lambda x: (function(x) - 1) / x,
        (-limit, limit),
        lambda x: x / function(x),
        tolerance,
    )


def even_tail(name: str, function: Function, limit: float) -> Fit:
    return Fit(
        f"{name}_tail",
        f"{name}(x) = 1 + x^2 p(x^2)",
        lambda z: (function(mp.sqrt(z)) - 1) / z,
        (0, limit**2),
        lambda z: z / function(mp.sqrt(z)),
    )


def atanh_ratio(z: Real) -> Real:
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def exponential_fits() -> Iterator[Fit]:
    yield Fit(
        "exp_tail",
        "exp(x) = 1 + x + x^2 p(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        (-0.347, 0.347),
        lambda x: x**2 / mp.exp(x),
        0.12,
    )
    yield unit_tail("exp2", lambda x: 2**x, 0.5, 0.3)
    yield unit_tail("exp10", lambda x: 10**x, 0.1506, 0.4)
    yield odd_tail("sinh", mp.sinh, 1)
    yield odd_tail("tanh", mp.tanh, 0.8, 0.3)
    yield Fit(
        "rcbrt_guess",
        "rcbrt(x) = p(x), to 8 bits",
        lambda x: 1 / mp.cbrt(x),
        (0.5, 4),
        mp.cbrt,
        2**16,
        ("float",),
    )


def logarithm_fits() -> Iterator[Fit]:
    squares = (0, 0.1716**2)
    yield Fit(
        "log1p_tail",
        "log1p(x) = x + x^2 p(x)",
        lambda x: (mp.log1p(x) - x) / x**2,
        (-0.293, 0.4143),
        lambda x: x**2 / mp.log1p(x),
        0.25,
        ("float",),
    )
    yield Fit(
        "atanh_tail",
        "2 atanh(x) = 2 x + x^3 p(x^2)",
        lambda z: (atanh_ratio(z) - 2) / z,
        squares,
        lambda z: z / 2,
        0.1,
        ("double",),
    )
    yield Fit(
        "long_atanh_tail",
        "2 atanh(x) = 2 x + 2 x^3 / 3 + x^5 p(x^2), to 13 more bits than the format has",
        lambda z: (atanh_ratio(z) - 2 - 2 * z / 3) / z**2,
        squares,
        lambda z: z**2 / 2,
        2**-13,
    )


def trigonometric_fits() -> Iterator[Fit]:
    # An eighth of a turn, and a margin for a quotient that was rounded the other way.
    yield odd_tail("sin", mp.sin, 0.8)
    yield even_tail("cos", mp.cos, 0.8)
    yield even_tail("cospi", mp.cospi, 0.25)
    yield Fit(
        "sinpi_tail",
        "sinpi(x) = pi x + x^3 p(x^2)",
        lambda z: (mp.sinpi(mp.sqrt(z)) / mp.sqrt(z) - mp.pi) / z,
        (0, 1 / 16),
        lambda z: z / 3,
    )
    yield odd_tail("asin", mp.asin, 0.5)
    yield odd_tail("atan", mp.atan, 1, 0.4)


def scaled_erfcx(t: Real) -> Real:
    x = 4 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.erfc(x) * mp.exp(x * x) - 1


def far_erfinv_ratio(t: Real) -> Real:
    w = mp.exp(t + 3)
    log_complement = -w - mp.log1p(mp.sqrt(-mp.expm1(-w)))
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_complement, mp.sqrt(w)) / mp.sqrt(w) - 1


def near_erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x - 1


def special_fits() -> Iterator[Fit]:
    yield Fit(
        "erf_tail",
        "erf(x) = x + x p(x^2)",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        (0, 1),
        lambda z: 1,
        0.5,
    )
    for type, saturated in (("float", 4), ("double", 6)):
        yield Fit(
            "log2_erfc",
            "erfc(1 + x) = exp2(p(x)), to a small absolute error",
            lambda x: mp.log(mp.erfc(1 + x), 2),
            (0, saturated - 1),
            lambda x: mp.erfc(1 + x) + mp.ldexp(1, -20),
            0.5,
            (type,),
        )
    meaning = "(1 + 2 x) erfcx(x) = 1 + p((x - 4) / (x + 4))"
    yield Fit("erfcx_tail", meaning, scaled_erfcx, (-1, 1), lambda t: 1, 0.4)
    meaning = "erfinv(x) = x + x p(w), where w = -log(1 - x^2)"
    yield Fit("near_erfinv_tail", meaning, near_erfinv_ratio, (0, 4), lambda w: 1, 0.4)
    meaning = "erfinv(x) = sqrt(w) (1 + p(log(w) - 3))"
    yield Fit("far_erfinv_tail", meaning, far_erfinv_ratio, (-1.62, 3.62), lambda t: 1, 0.4, ("float",))
    yield Fit(
        "lgamma_tail",
        "lgamma(2 + x) = (1 - euler) x + x^2 p(x)",
        lambda x: (mp.loggamma(2 + x) - (1 - mp.euler) * x) / x**2,
        (-0.5, 0.5),
        lambda x: 4 * x,
        0.3,
        ("double",),
    )
    yield Fit(
        "stirling_tail",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + p(1 / x^2) / x",
        lambda z: stirling_remainder(1 / mp.sqrt(z)) / mp.sqrt(z),
        (0, 1 / 144),
        mp.sqrt,
        0.01,
        ("double",),
    )


def stirling_remainder(x: Real) -> Real:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def parts(value: Real, count: int, type: str = "double") -> list[str]:
    """Literals whose sum is `value`, the largest first."""
    found = []
    for _ in range(count):
        part = rounded(value, type)
        found.append(literal(part, type))
        value -= part
    return found


def wrapped(text: str) -> str:
    return textwrap.fill(text, 110, initial_indent="  ", subsequent_indent="      ")


def polynomials() -> Iterator[str]:
    for fit in (*exponential_fits(), *logarithm_fits(), *trigonometric_fits(), *special_fits()):
        for type in fit.types:
            found, error = coefficients(fit, type)
            is_split = len(found) >= 6 and max(map(abs, fit.interval)) <= 0.5
            scheme = "split_polynomial" if is_split else "polynomial"
            body = wrapped(f"return {scheme}(x, {', '.join(literal(c, type) for c in found)});")
            yield f"// {fit.meaning}. Error: {error:.2g} * 2^-{PRECISIONS[type]}."
            yield f"__POBI_MATH {type} {fit.name}({type} x) {{\n{body}\n}}\n"


def constants() -> Iterator[str]:
    values = {
        "pi": mp.pi,
        "half_pi": mp.pi / 2,
        "two_over_pi": 2 / mp.pi,
        "sqrt_pi": mp.sqrt(mp.pi),
        "sqrt_2": mp.sqrt(2),
        "ln_2": mp.ln2,
        "half_ln_2pi": mp.log(2 * mp.pi) / 2,
        "log2_e": 1 / mp.ln2,
        "log2_10": mp.ln10 / mp.ln2,
        "log10_e": 1 / mp.ln10,
        "log10_2": mp.ln2 / mp.ln10,
        "two_thirds": mp.mpf(2) / 3,
        "euler": mp.euler,
    }
    for name, value in values.items():
        yield f"template <class _Fp>\n__POBI_MATH Pair<_Fp> {name}() {{"
        yield f"  return narrowed<_Fp>({', '.join(parts(+value, 2))});\n}}\n"
    yield "// What is left of pi / 2 after both parts of half_pi()."
    for type in PRECISIONS:
        yield f"__POBI_MATH {type} half_pi_rest({type}) {{ return {parts(mp.pi / 2, 3, type)[2]}; }}"


def tables() -> Iterator[str]:
    with mp.workprec(1400):
        words = [int(mp.floor(mp.ldexp(2 / mp.pi, 64 * k))) % 2**64 for k in range(20)]
    yield "\n// The bits of 2 / pi, starting with a word for its whole part."
    yield "__POBI_MATH unsigned long long two_over_pi_word(int index) {"
    yield wrapped(f"static const unsigned long long words[] = {{{', '.join(f'{w:#018x}' for w in words)}}};")
    yield "  return words[index];\n}\n"
    yield "struct BesselZero {\n  Pair<double> place;\n  double slope;\n};\n"
    yield "// The first three zeros of J0, J1, Y0 and Y1."
    yield "__POBI_MATH BesselZero bessel_zero(bool second_kind, int order, int index) {"
    yield "  static const BesselZero zeros[] = {"
    for function, zero in ((mp.besselj, mp.besseljzero), (mp.bessely, mp.besselyzero)):
        for order in (0, 1):
            for place in (zero(order, index) for index in (1, 2, 3)):
                yield f"      {{{{{', '.join(parts(place, 2))}}}, {literal(function(order - 1, place))}}},"
    yield "  };\n  return zeros[6 * second_kind + 3 * order + index];\n}\n"


def main() -> None:
    print("// Generated by tools/fit_math.py, which says how. Change that file, not this one.")
    print('#pragma once\n\n#include "pair.h"\n\n// clang-format off\nnamespace __pobi_math {\n')
    print(*polynomials(), *constants(), *tables(), sep="\n")
    print("}  // namespace __pobi_math\n// clang-format on")


if __name__ == "__main__":
    main()
