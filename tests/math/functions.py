"""Each math function's documented bound, its exact value, and where to sample it.

Bounds are from the CUDA C++ Programming Guide, "Mathematical Functions": the distance in units of the last
place from the correctly rounded result, in float and in double.
"""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from mpmath import mp

INF, NAN = math.inf, math.nan
_LIBM = ctypes.CDLL("libm.so.6")


@dataclass(frozen=True)
class Function:
    name: str
    bounds: tuple[int, int]
    exact: Callable | None  # on finite nonzero arguments; None if the C library's answer is exact
    busy: tuple[float, float] = (-10, 10)  # where most of its cases are; the whole range is sampled too
    arity: int = 1
    special: Callable | None = None  # where `exact` has no answer; by default the C library's
    edges: tuple[float, ...] = ()  # zeros, and places where the algorithm changes
    call: str = ""  # C++, if it is not NAME(x, ...); `@` stands for the suffix f

    def expression(self, suffix):
        call = self.call or f"{self.name}@({', '.join('xyzw'[: self.arity])})"
        return call.replace("@", suffix)

    def expected(self, *arguments):
        """A Python float if the case is special, else an mpmath number."""
        if self.exact and all(math.isfinite(x) and x for x in arguments):
            try:
                with mp.workprec(160):
                    value = self.exact(*map(mp.mpf, arguments))
                if isinstance(value, mp.mpf) and mp.isfinite(value) and value:
                    return value
            except (ValueError, ZeroDivisionError):
                pass
        return self.special(*arguments) if self.special else libm(self.name, *arguments)


def libm(name, *arguments):
    function = getattr(_LIBM, name)
    function.restype = ctypes.c_double
    return function(*(x if isinstance(x, int) else ctypes.c_double(x) for x in arguments))


def limited(function, limit=1e4):
    """For functions that have overflowed or levelled off by `limit`, where mpmath would labour on."""
    return lambda x: function(min(max(x, mp.mpf(-limit)), mp.mpf(limit)))


def at(points, zero=None):
    """Special values from a table, `zero` giving those at zero by its sign. The rest are NaN."""
    return lambda x: zero(x) if zero and x == 0 else points.get(x, NAN)


def reciprocal(x):
    return math.copysign(INF, x) if x == 0 else 1 / x


def erfcx(x):
    if x > 1e20:
        return 1 / (x * mp.sqrt(mp.pi))
    with mp.extraprec(140):
        return limited(mp.exp)(x * x) * mp.erfc(max(x, -100)) if x < 0 else mp.exp(x * x) * mp.erfc(x)


def erfcinv(x):
    if not 0 < x < 2:
        return None
    if x > 1e-10:
        return mp.erfinv(1 - x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y) / x), mp.sqrt(-mp.log(x)))


def power(x, y):
    if x < 0 and y != mp.floor(y):
        return None
    size = limited(mp.exp)(y * mp.log(abs(x)))
    return -size if x < 0 and y % 2 else size


def bessel(function, order):
    """Negative arguments of Y are left to the C library, since mpmath's answer is complex."""
    return lambda x: None if function is mp.bessely and x < 0 else function(order, x)


def norm(name, bounds, arity, sign, call=""):
    def exact(*xs):
        return mp.sqrt(mp.fsum(x * x for x in xs)) ** sign

    def special(*xs):
        if all(map(math.isfinite, xs)) and any(xs):
            with mp.workprec(160):
                return exact(*map(mp.mpf, xs))
        return math.hypot(*xs) if sign > 0 else reciprocal(math.hypot(*xs))

    return Function(name, bounds, exact, arity=arity, special=special, call=call)


def quotient_bits(x, y):
    if not math.isfinite(x) or not math.isfinite(y) or y == 0:
        return 0.0
    quotient = round(Fraction(x) / Fraction(y))
    return float(abs(quotient) % 8 * (-1 if quotient < 0 else 1))


def exact_function(name, arity=1, special=None, call=""):
    return Function(
        name, (0, 0), None, arity=arity, special=special, call=call, edges=(0.5, 2.5, 2**23, 2**52)
    )


def high_order(name, function, order):
    return Function(
        f"{name}_{order}",
        (2 + math.ceil(2.5 * order),) * 2,
        bessel(function, order),
        (0, 3 * order),
        special=lambda x: libm(name, order, x),
        call=f"{name}@({order}, x)",
    )


F = Function
HALVES = (0.5, 1, 2, 0.25, 1.5)
LOGARITHM = {"busy": (0, 4), "edges": (1, 0.5**0.5, 2**0.5, 8, 1000)}
ANGLE = {"edges": (*(k * math.pi / 4 for k in (1, 2, 4, 1000, 2**20)), 1e5, 1e9, 6381956970095103 * 2.0**797)}
EXPONENT = {"edges": (0.3466, 1.04, 17.3, 37.4, 88.72, 103.9, 709.78, 745.1, 128, 149, 1024, 1074)}
UNIT = {"busy": (-1, 1), "edges": (0.5, 1)}

FUNCTIONS = [
    F("sqrt", (0, 0), mp.sqrt),
    F("rsqrt", (2, 1), lambda x: 1 / mp.sqrt(x), special=at({INF: 0.0}, reciprocal)),
    F("cbrt", (1, 1), lambda x: mp.sign(x) * mp.cbrt(abs(x))),
    F("rcbrt", (1, 1), lambda x: mp.sign(x) / mp.cbrt(abs(x)), special=reciprocal),
    norm("hypot", (3, 2), 2, 1),
    norm("rhypot", (2, 1), 2, -1),
    norm("norm3d", (3, 2), 3, 1),
    norm("rnorm3d", (2, 1), 3, -1),
    norm("norm4d", (3, 2), 4, 1),
    norm("rnorm4d", (2, 1), 4, -1),
    F("exp", (2, 1), limited(mp.exp), (-100, 100), **EXPONENT),
    F("exp2", (2, 1), limited(lambda x: 2**x), (-150, 150), **EXPONENT),
    F("exp10", (2, 1), limited(lambda x: 10**x), (-45, 45), edges=(0.1505, 38.53, 308.25, 323.3)),
    F("expm1", (1, 1), limited(mp.expm1), (-20, 20), **EXPONENT),
    F("log", (1, 1), mp.log, **LOGARITHM),
    F("log2", (1, 1), lambda x: mp.log(x, 2), **LOGARITHM),
    F("log10", (2, 1), mp.log10, **LOGARITHM),
    F("log1p", (1, 1), mp.log1p, (-1, 3), edges=(1, 0.293, 0.4142)),
    F("pow", (4, 2), power, (-30, 100), arity=2),
    F("sin", (2, 2), mp.sin, **ANGLE),
    F("cos", (2, 2), mp.cos, **ANGLE),
    F("tan", (4, 2), mp.tan, **ANGLE),
    F("sinpi", (1, 2), mp.sinpi, special=lambda x: 0.0 * x, edges=HALVES),
    F("cospi", (1, 2), mp.cospi, special=lambda x: 1.0 if x == 0 else 0.0 * abs(x), edges=HALVES),
    F("asin", (2, 2), mp.asin, **UNIT),
    F("acos", (2, 2), mp.acos, **UNIT),
    F("atan", (2, 2), mp.atan, (-3, 3), edges=(1,)),
    F("atan2", (3, 2), mp.atan2, arity=2),
    F("sinh", (3, 2), limited(mp.sinh), edges=(1, 89.41, 710.47)),
    F("cosh", (2, 1), limited(mp.cosh), edges=(0.3466, 89.41, 710.47)),
    F("tanh", (2, 1), limited(mp.tanh), (-3, 3), edges=(0.8, 9, 19)),
    F("asinh", (3, 3), mp.asinh),
    F("acosh", (4, 3), mp.acosh, (1, 4), edges=(1,)),
    F("atanh", (3, 2), mp.atanh, **UNIT),
    F("erf", (2, 2), limited(mp.erf), (-6, 6), edges=(1, 4, 6)),
    F("erfc", (4, 5), limited(mp.erfc), (-3, 28)),
    F("erfcx", (4, 4), erfcx, (-10, 20), special=at({INF: 0.0, -INF: INF, 0: 1.0}), edges=(9.38, 26.6, 1e18)),
    F("erfinv", (2, 5), mp.erfinv, special=at({1: INF, -1: -INF}, float), **UNIT),
    F("erfcinv", (4, 6), erfcinv, (0, 2), special=at({0: INF, 1: 0.0, 2: -INF}), edges=(0.0092, *HALVES)),
    F("normcdf", (5, 5), limited(mp.ncdf), (-39, 8), special=at({INF: 1.0, -INF: 0.0, 0: 0.5})),
    F(
        "normcdfinv",
        (5, 8),
        lambda x: -mp.sqrt(2) * erfcinv(2 * x) if 0 < x < 1 else None,
        (0, 1),
        special=at({0: -INF, 0.5: 0.0, 1: INF}),
        edges=HALVES,
    ),
    F("lgamma", (6, 4), lambda x: mp.loggamma(x).real, (-30, 30), edges=(12, *HALVES)),
    F("tgamma", (5, 10), lambda x: mp.gamma(min(x, 1000)), (-40, 40), edges=(12, 35.04, 171.6, 178.5)),
    F("j0", (9, 7), bessel(mp.besselj, 0), (-25, 25), edges=(2.404825557695773, 5.520078110286311, 20)),
    F("j1", (9, 7), bessel(mp.besselj, 1), (-25, 25), edges=(3.8317059702075125, 7.015586669815619, 20)),
    F("y0", (9, 7), bessel(mp.bessely, 0), (0, 25), edges=(0.8935769662791675, 3.957678419314858, 20)),
    F("y1", (9, 7), bessel(mp.bessely, 1), (0, 25), edges=(2.197141326031017, 5.429681040794135, 20)),
    high_order("jn", mp.besselj, 128),
    high_order("jn", mp.besselj, 5),  # the guide has no bound below x = n, so this borrows that of ynf
    high_order("yn", mp.bessely, 5),
    F(
        "cyl_bessel_i0",
        (6, 6),
        limited(bessel(mp.besseli, 0)),
        (-40, 40),
        special=at({0: 1.0, INF: INF, -INF: INF}),
        edges=(20, 91.9, 713.9),
    ),
    F("cyl_bessel_i1", (6, 6), limited(bessel(mp.besseli, 1)), (-40, 40), special=float, edges=(20, 713.9)),
    *(exact_function(name) for name in ("trunc", "round", "rint", "nearbyint", "ceil", "floor", "logb")),
    *(exact_function(name, 2) for name in ("fmod", "remainder", "fdim")),
    exact_function(
        "remquo", 2, quotient_bits, "(remquo@(x, y, &n), isfinite(x) && y != 0 && y == y ? n : 0)"
    ),
    exact_function("frexp", 1, lambda x: math.frexp(x)[0], "frexp@(x, &n)"),
    exact_function("frexp_exponent", 1, lambda x: float(math.frexp(x)[1]), "(frexp@(x, &n), n)"),
    exact_function("modf", 1, lambda x: math.modf(x)[0], "modf@(x, &w)"),
    Function(
        "ldexp",
        (0, 0),
        None,
        (-300, 300),
        arity=2,
        special=lambda x, y: libm("ldexp", x, int(min(max(-1e6, y), 1e6))),
        call="ldexp@(x, int(fmin(fmax(y, -1e6), 1e6)))",
    ),
]


def absolute_bound(function, is_float, x):
    """Where the guide bounds the absolute error instead, that bound."""
    orders = {"j0": 8, "j1": 8, "y0": 8, "y1": 8, "jn_128": 0, "jn_5": 5, "yn_5": 5}
    if function.name in orders and abs(x) >= orders[function.name]:
        return 2.2e-6 if is_float else 5e-12
    return None


def is_unbounded(function, is_float, x):
    """The guide gives lgamma no bound among its negative zeros."""
    return function.name == "lgamma" and (-10.001 if is_float else -23.0001) < x < -2.2637
