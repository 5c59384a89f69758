"""Measures the math functions on pobi: `python -m tests.math.accuracy [SAMPLES [NAME...]]`."""

import functools
import itertools
import math
import sys
from dataclasses import dataclass

import numpy as np
from mpmath import mp

import pobi
from pobi.toolkit.clang import Options, compile_to_ptx
from tests.math.functions import FUNCTIONS, absolute_bound, is_unbounded

TYPES = {"float": np.float32, "double": np.float64}
BLOCK = 64
KERNEL = """
extern "C" __global__ void {name}(const {argument}* in, {result}* out) {{
  int count = gridDim.x * blockDim.x, i = blockIdx.x * blockDim.x + threadIdx.x, n;
  {argument} x = in[i], y = in[count + i], z = in[2 * count + i], w = in[3 * count + i];
  out[i] = {expression};
}}
"""


def load(source, **options):
    return pobi.load_ptx(compile_to_ptx(source, Options(**options)).text)


def evaluate(kernel, arguments, result_type):
    """Run a KERNEL on up to four arrays."""
    count = len(arguments[0])
    blocks = -(-count // BLOCK)
    padded = np.zeros((4, blocks * BLOCK), arguments[0].dtype)
    padded[: len(arguments), :count] = arguments
    results = np.zeros(blocks * BLOCK, result_type)
    kernel.launch(padded, results, grid=blocks, block=BLOCK)
    return results[:count]


@functools.cache
def library(type):
    suffix = "f" if type == "float" else ""
    kernels = (
        KERNEL.format(name=f"test_{f.name}", argument=type, result=type, expression=f.expression(suffix))
        for f in FUNCTIONS
    )
    return load("".join(kernels))


def random_bits(random, dtype, count):
    return np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)


@np.errstate(all="ignore")
def arguments_for(function, dtype, count):
    """Special values in all combinations, the edges' neighbours, and three seeded distributions."""
    random, info = np.random.default_rng(1), np.finfo(dtype)
    sizes = [0, math.inf, 1, info.smallest_subnormal, info.max, 0.5, 2, 3, info.tiny]
    sizes = sizes[: {1: 9, 2: 8}.get(function.arity, 2)]
    specials = [math.nan, *sizes, *(-float(size) for size in sizes)]
    corners = np.array(list(itertools.product(specials, repeat=function.arity)), dtype).T

    def column():
        edges = np.array([sign * edge for edge in function.edges for sign in (1, -1)], dtype)
        nearby = [np.nextafter(edges, dtype(0)), edges, np.nextafter(edges, 2 * edges)]
        for _ in range(1 + count // 200):
            nearby.append(edges * (1 + random.uniform(-1, 1, edges.size) * 2 ** random.uniform(-20, 0)))
        moderate = random.uniform(-1, 1, count // 4) * 2 ** random.uniform(-30, 12, count // 4)
        busy = random.uniform(*function.busy, count // 2)
        return np.concatenate([*nearby, busy, moderate, random_bits(random, dtype, count // 4)]).astype(dtype)

    return np.concatenate([corners, [column() for _ in range(function.arity)]], axis=1)


def correctly_rounded(value, dtype):
    if isinstance(value, float):
        return dtype(value)
    info = np.finfo(dtype)
    if abs(value) < float(info.tiny):
        units = abs(value) / float(info.smallest_subnormal)
        return dtype(math.copysign(int(mp.nint(units)) * float(info.smallest_subnormal), mp.sign(value)))
    with mp.workprec(info.nmant + 1):
        return dtype(float(+value))


def distance(a, b):
    """How many numbers of the format apart a and b are. A wrong sign or NaN is infinitely far."""
    if np.isnan(a) or np.isnan(b):
        return 0 if np.isnan(a) and np.isnan(b) else math.inf
    if np.signbit(a) != np.signbit(b):
        return math.inf
    return abs(int(a.view(f"i{a.itemsize}")) - int(b.view(f"i{b.itemsize}")))


@dataclass
class Measurement:
    ulps: float = 0
    worst: str = ""
    absolute: float = 0  # where the guide bounds that instead
    absolute_bound: float = 0


@np.errstate(all="ignore")
def measure(function, type, count):
    dtype, found = TYPES[type], Measurement()
    arguments = arguments_for(function, dtype, count)
    results = evaluate(library(type).kernel(f"test_{function.name}"), arguments, dtype)
    for case, result in zip(arguments.T.tolist(), results, strict=True):
        expected = function.expected(*case)
        with mp.workprec(160):
            rounded = correctly_rounded(expected, dtype)
        ulps = distance(result, rounded)
        if isinstance(expected, float):
            # Infinities, zeros and NaNs that C prescribes allow no error.
            ulps = math.inf if ulps and (rounded == 0 or not np.isfinite(rounded)) else ulps
        elif is_unbounded(function, type == "float", case[0]):
            ulps = 0 if abs(float(result) - expected) < 1e-5 else ulps
        elif (bound := absolute_bound(function, type == "float", case[0])) and np.isfinite(result):
            found.absolute = max(found.absolute, float(abs(float(result) - expected)))
            found.absolute_bound, ulps = bound, 0
        if ulps > found.ulps:
            found.ulps, found.worst = ulps, f"{function.name}{tuple(case)} is {result!r}, not {rounded!r}"
    return found


def main(samples="4000", *names):
    print("| Function | float | bound | double | bound |\n|---|---|---|---|---|")
    for function in FUNCTIONS:
        if function.name in names or (not names and any(function.bounds)):
            cells = [f"`{function.name}`"]
            for type, bound in zip(TYPES, function.bounds, strict=True):
                found = measure(function, type, int(samples))
                cells += [str(found.ulps), str(bound)]
                if found.absolute_bound:
                    cells[-2:] = f"{found.ulps}; {found.absolute:.1e}", f"{bound}; {found.absolute_bound:.1e}"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
