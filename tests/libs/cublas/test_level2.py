"""The calls on a structured matrix and vectors, against NumPy on the whole matrix."""

import itertools

import numpy as np
import pytest

from tests.libs.cublas.operands import (
    DIAGONALS,
    OPERATIONS,
    TRIANGLES,
    Matrix,
    Vector,
    blas,
    each_type,
    each_width,
    mirrored,
    scalar,
    triangle_of,
)
from tests.libs.harness import LETTERS, random_array, widened

SIZES = [(0, 1, 1), (1, 1, 1), (21, 2, -3)]  # an order and two steps
BANDWIDTH = 2


def names(*stems):
    """`he` and `h` are for the complex types, and `s` alone for the real ones."""
    letters = {"h": "CZ", "sb": "SD", "sp": "SD"}
    each = [letter + stem for stem in stems for letter in letters.get(stem[0], letters.get(stem[:2], "SDCZ"))]
    return pytest.mark.parametrize("name", each)


def band_of(square, below, above):
    band = np.zeros((below + above + 1, square.shape[1]), square.dtype)
    for row, column in np.ndindex(square.shape):
        if -above <= row - column <= below:
            band[above + row - column, column] = square[row, column]
    return band


def packed_places(n, uplo):
    columns, rows = np.nonzero(TRIANGLES[uplo](np.ones((n, n))).T)
    return rows, columns


def store(rng, name, square, uplo):
    """The arguments that give the matrix in the form that the name says, and the matrix cut to that form."""
    dtype, form = LETTERS[name[0]], name[2]
    if form == "p":
        return (Vector(rng, square[packed_places(len(square), uplo)], dtype).device,), square
    if form != "b":
        return Matrix(rng, square, dtype).arguments, square
    band = band_of(square, *((BANDWIDTH, 0) if "LOWER" in uplo else (0, BANDWIDTH)))
    return Matrix(rng, band, dtype).arguments, np.triu(np.tril(square, BANDWIDTH), -BANDWIDTH)


@each_type
@each_width
def test_a_band_times_a_vector(handle, rng, letter, width):
    for (m, n), operation in itertools.product([(9, 14), (14, 9), (0, 0)], OPERATIONS):
        whole = np.triu(np.tril(widened(random_array(rng, (m, n), LETTERS[letter])), 3), -1)
        a, value = Matrix(rng, band_of(whole, 1, 3), LETTERS[letter]), OPERATIONS[operation](whole)
        x, y = Vector(rng, value.shape[1], a.dtype, -2), Vector(rng, value.shape[0], a.dtype)
        operands = (2, *a.arguments, *x.arguments, 3, *y.arguments)
        blas[f"{letter}gbmv_v2{width}"](handle, operation, m, n, 1, 3, *operands)
        y.expect(2 * value @ x.value + 3 * y.value)


@names("symv", "hemv", "sbmv", "hbmv", "spmv", "hpmv")
@each_width
def test_a_symmetric_matrix_times_a_vector(handle, rng, name, width):
    dtype = LETTERS[name[0]]
    for (n, incx, incy), uplo, beta in itertools.product(SIZES, TRIANGLES, (0, 2)):
        a, square = store(rng, name, widened(random_array(rng, (n, n), dtype)), uplo)
        x, y = Vector(rng, n, dtype, incx), Vector(rng, n if beta else np.full(n, np.nan), dtype, incy)
        sizes, alpha = (n, BANDWIDTH) if name[2] == "b" else (n,), scalar(rng, name[0])
        blas[f"{name}_v2{width}"](handle, uplo, *sizes, alpha, *a, *x.arguments, beta, *y.arguments)
        y.expect(alpha * mirrored(square, uplo, name[1] == "h") @ x.value + (beta and beta * y.value))


@names("trmv", "tbmv", "tpmv", "trsv", "tbsv", "tpsv")
@each_width
def test_a_triangle_multiplies_or_divides_a_vector(handle, rng, name, width):
    dtype = LETTERS[name[0]]
    for (n, step, _), uplo, operation, diagonal in itertools.product(SIZES, TRIANGLES, OPERATIONS, DIAGONALS):
        a, square = store(rng, name, widened(random_array(rng, (n, n), dtype)) / 8 + 2 * np.eye(n), uplo)
        value, x = OPERATIONS[operation](triangle_of(square, uplo, diagonal)), Vector(rng, n, dtype, step)
        sizes = (n, BANDWIDTH) if name[2] == "b" else (n,)
        blas[f"{name}_v2{width}"](handle, uplo, operation, diagonal, *sizes, *a, *x.arguments)
        x.expect(value @ x.value if name.endswith("mv") else np.linalg.solve(value, x.value))


@names("syr", "her", "spr", "hpr", "syr2", "her2", "spr2", "hpr2")
@each_width
@pytest.mark.sampled(3)
def test_updates_of_rank_one_and_two(handle, rng, name, width):
    dtype, is_hermitian, is_packed = LETTERS[name[0]], name[1] == "h", name[2] == "p"
    adjoint = (lambda a: a.conj().T) if is_hermitian else np.transpose
    for (n, incx, incy), uplo in itertools.product(SIZES, TRIANGLES):
        before = mirrored(widened(random_array(rng, (n, n), dtype)), uplo, is_hermitian)
        places = packed_places(n, uplo)
        a = Vector(rng, before[places], dtype) if is_packed else Matrix(rng, before, dtype)
        x, y = Vector(rng, n, dtype, incx), Vector(rng, n, dtype, incy)
        vectors = (x, y) if name.endswith("2") else (x,)
        alpha = 0.75 if is_hermitian and len(vectors) == 1 else scalar(rng, name[0])
        operands = [argument for vector in vectors for argument in vector.arguments]
        blas[f"{name}_v2{width}"](handle, uplo, n, alpha, *operands, *a.arguments[: 1 if is_packed else 2])
        added = alpha * x.value[:, None] @ adjoint(vectors[-1].value[:, None])
        after = before + TRIANGLES[uplo](added + adjoint(added) if len(vectors) == 2 else added)
        a.expect(after[places] if is_packed else after)


@each_type
def test_packing_and_unpacking(handle, rng, letter):
    for uplo, part in TRIANGLES.items():
        a, b = (Matrix(rng, (6, 6), LETTERS[letter]) for _ in range(2))
        packed = Vector(rng, 21, a.dtype)
        blas[f"{letter}trttp"](handle, uplo, 6, *a.arguments, packed.device)
        packed.expect(a.value[packed_places(6, uplo)], ulps=0)
        blas[f"{letter}tpttr"](handle, uplo, 6, packed.device, *b.arguments)
        b.expect(np.where(part(np.ones((6, 6))), a.value, b.value), ulps=0)


@pytest.mark.parametrize(("place", "value"), [(0, 2), (1, 3), (2, 2), (3, -1), (4, None), (5, 3), (7, 0)])
def test_a_bad_argument_changes_nothing(handle, rng, capfd, place, value):
    a, x = Matrix(rng, (4, 4), np.float32), Vector(rng, 4, np.float32)
    arguments = [0, 0, 0, 4, *a.arguments, *x.arguments]
    arguments[place] = value
    assert blas.status("Strmv_v2", handle, *arguments) == "INVALID_VALUE"
    x.expect(x.value, ulps=0)
    assert capfd.readouterr() == ("", "")
