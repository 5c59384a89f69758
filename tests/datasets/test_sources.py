"""Annotations, the notation of launches, and cutting a file down to a kernel."""

import numpy as np
import pytest

from pobi.assist.dataset import launches
from pobi.assist.dataset.extraction import extract, kernel_names
from pobi.assist.dataset.notation import bind, parse_launch
from pobi.assist.dataset.sources import CORPUS, gather
from pobi.assist.dataset.subjects import subjects_of
from pobi.errors import PobiError
from pobi.ir.interface import KernelInterface, Parameter
from pobi.port.mlx.declarations import Declaration, Field
from tests.datasets.conftest import HERE

ANNOTATED = """\
// SPDX-License-Identifier: MIT
// pobi-family: Scaling
// pobi-variant: -DTILE=8 -DEXTRA
// pobi-launch: <<<(2, 3), TILE, 4 * TILE>>>([2 * TILE] -1..1,
//     0.5f)
#define TILE 16
// 缩放
__global__ void k(float* x, float a) { x[0] *= a; }
"""


def read(tmp_path, data, name="k.cu"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return gather([str(tmp_path / name)]).sources


def test_annotations_are_read_and_stripped(tmp_path):
    plain, variant = read(tmp_path, ANNOTATED)
    assert (plain.origin, plain.licence, plain.family) == ("k.cu", "MIT", "scaling")
    assert plain.text.startswith("#define TILE 16\n// 缩放\n__global__")
    assert (plain.notes[0].grid, plain.notes[0].block, plain.notes[0].shared) == ((2, 3, 1), (16, 1, 1), 64)
    assert variant.origin == "k.cu -DTILE=8 -DEXTRA"
    assert variant.text.startswith("#define EXTRA 1\n#define TILE 8\n")
    assert variant.notes[0].block == (8, 1, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_files_as_people_save_them_read_alike(tmp_path, encoding):
    assert read(tmp_path, ANNOTATED.replace("\n", " \r\n").encode(encoding)) == read(tmp_path, ANNOTATED)


def test_own_headers_are_taken_in_and_no_licence_is_guessed(tmp_path):
    (tmp_path / "twice.h").write_text("#pragma once\n#define TWO 2\n")
    text = '/* SPDX-License-Identifier: MIT OR BSD-2-Clause */\n#include "twice.h"\n#include "twice.h"\n'
    [source] = read(tmp_path, text)
    assert source.text.split() == ["#define", "TWO", "2"]
    assert source.licence == "(MIT OR BSD-2-Clause) AND NOASSERTION"


@pytest.mark.parametrize(
    ("line", "symptom"),
    [
        ("pobi-lunch: x", "none of pobi-family"),
        ("pobi-launch: 1, 32", "write a launch like"),
        ("pobi-launch: <<<0, 32>>>()", "whole number from 1"),
        ("pobi-launch: <<<1, (64, 64)>>>()", "1024 threads"),
        ("pobi-launch: <<<1, 32>>>([N])", "cannot work out 'N'"),
        ("pobi-launch: <<<1, 32>>>(LOOP)", "cannot work out"),
        ("pobi-launch: <<<1, 32>>>(__import__('os'))", "cannot work out"),
        ("pobi-launch: <<<1, 32>>>(1 << 99999999999)", "cannot work out"),
        ("pobi-launch: <<<1, 32>>>(f32[4])", "none of the types"),
        ("pobi-launch: <<<1, 32>>>([4] 2..1)", "lower end"),
        ("pobi-variant: -O3", "write a variant like"),
    ],
)
def test_a_bad_annotation_is_named_with_its_line(tmp_path, line, symptom):
    with pytest.raises(PobiError, match=f"k.cu:2: .*{symptom}"):
        read(tmp_path, f"#define LOOP LOOP\n// {line}\n")


def bound(arguments):
    fields = [Field("keys", 0, 8, "int16", 4), Field("scale", 0, 4, "float32"), Field("n", 0, 4, "uint32")]
    parameters = Parameter(0, 8, 8), Parameter(8, 4, 4), Parameter(12, 4, 4)
    declaration = Declaration("k", "", 1, [[field] for field in fields])
    return bind(parse_launch(f"<<<1, 1>>>({arguments})", {}), declaration, KernelInterface("k", parameters))


def test_arguments_take_the_declared_types():
    [launch] = launches.from_json(launches.to_json([bound("[5] -4..5 distinct, 2, 7")]))
    case = launch.case("", np.random.default_rng(0))
    assert sorted(case.regions[0].data.view(np.int16)) == list(range(-4, 6))  # five pairs
    assert case.parameters[8:] == np.float32(2).tobytes() + np.uint32(7).tobytes()


@pytest.mark.parametrize(
    ("arguments", "symptom"),
    [
        ("[5], 2", "takes 3: keys, scale, n"),
        ("5, 2, 7", "give keys an array"),
        ("[5], 2, -1", "no uint32"),
        ("[5], 2, 0.5", "no uint32"),
        ("[5] 0..3 distinct, 2, 7", "10 distinct"),
        ("[1 << 30], 2, 7", "256 MiB"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(arguments, symptom):
    with pytest.raises(PobiError, match=symptom):
        bound(arguments)


def test_a_kernel_keeps_only_what_it_uses():
    text = (HERE / "program.cu").read_text()
    assert kernel_names(text) == ["square", "shift", "unused"]
    cut = extract(text, "square", "_ZL6squareIfEvPKT_PS0_i")
    assert "T squared(T x)" in cut and "// Squares each element." in cut
    assert cut.endswith("template __global__ void square<float>(float const*, float*, int);\n")
    assert not any(word in cut for word in ("main", "report", "CHECK", "shift", "unused"))


def test_the_corpus_has_a_hundred_kernels_with_launches():
    harvests = [subjects_of(source, {}) for source in gather([CORPUS]).sources]
    subjects = [subject for harvest in harvests for subject in harvest.subjects]
    assert not any(harvest.left_out for harvest in harvests)
    assert len({subject.kernel for subject in subjects}) >= 100
    assert len({subject.digest for subject in subjects}) == len(subjects)
    assert all(each.licence == "Apache-2.0" and f"/{each.family}/" in each.origin for each in subjects)
    assert not any("pobi-" in subject.source or "SPDX" in subject.source for subject in subjects)
