"""Every math function, on pobi, against mpmath and within CUDA's documented bound."""

import numpy as np
import pytest

from tests.math.accuracy import TYPES, evaluate, library, measure
from tests.math.functions import FUNCTIONS


@pytest.mark.parametrize("samples", [100, pytest.param(4000, marks=pytest.mark.full)])
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.name)
@pytest.mark.parametrize("type", TYPES)
@pytest.mark.sampled(3)
def test_within_documented_bound(type, function, samples):
    found = measure(function, type, samples)
    assert found.ulps <= function.bounds[type == "double"], found.worst
    assert found.absolute <= found.absolute_bound


SWEPT = ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "sin", "cos", "tan"]
SWEPT += ["asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "hypot", "pow"]
PEERS = {name: getattr(np, name) for name in SWEPT} | {
    "exp10": lambda x: 10**x,
    "rcbrt": lambda x: 1 / np.cbrt(x),
}


@pytest.mark.full
@pytest.mark.parametrize("function", [f for f in FUNCTIONS if f.name in PEERS], ids=lambda f: f.name)
@pytest.mark.parametrize("type", TYPES)
def test_a_million_cases_against_long_double(type, function):
    """Finds the rare cases where all rounding errors add up, which mpmath is too slow to reach."""
    dtype, random = TYPES[type], np.random.default_rng(6)
    arguments = random.uniform(*function.busy, (function.arity, 1 << 20))
    arguments[:, ::2] *= random.random(1 << 19) ** 3
    arguments = arguments.astype(dtype)
    results = evaluate(library(type).kernel(f"test_{function.name}"), arguments, dtype)
    with np.errstate(all="ignore"):
        expected = PEERS[function.name](*arguments.astype(np.longdouble)).astype(dtype)
    np.testing.assert_array_max_ulp(results, expected, function.bounds[type == "double"])
