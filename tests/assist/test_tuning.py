"""No test here depends on a real time: where speed matters, the test says what each version's is."""

import json
import random
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pobi.assist.dialogue import RejectedError
from pobi.assist.tuning import ideas, timing, winners
from pobi.assist.tuning.bench import Bench
from pobi.assist.tuning.record import Record
from pobi.assist.tuning.rewrites import Rewriter
from pobi.assist.tuning.tuner import choose_targets
from pobi.assist.tuning.versions import Version
from pobi.capture.verify import Settings
from tests.assist.server import Fail, Stall, code
from tests.capture.test_verify import GATHER, RIGHT, SUBTLE, WRONG, blend
from tests.support import opencl
from tests.support.programs import POBI, TIME_LIMIT, pobi, pobi_nvcc, run_on_pobi

HERE = Path(__file__).parent
MIX = """// launch: grid 45 block 96
__constant__ int weights[2];
__device__ int total;
__global__ void mix(int, int, float factor, const int* in, float* out) {
  const int x = threadIdx.x, y = blockIdx.x;
  if (x < 70) out[y * 70 + x] = factor * in[y * 70 + x] * weights[y % 2] + x / 16 + 10 * (y % 5) + 9;
  if (x + y == 0) total += 45;
}"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return pobi_nvcc(HERE / "tunable.cu", tmp_path_factory.mktemp("tunable") / "app")


@pytest.fixture(scope="module")
def trace(app):
    assert run_on_pobi(app, flags=("--trace", app.with_name("记录 1"))).returncode == 0
    return app.with_name("记录 1")


@pytest.fixture
def speeds(monkeypatch):
    """Sets the ratio that every round of timing gives."""

    def choose(ratio):
        monkeypatch.setattr(Bench, "_round", lambda *_, **__: ratio)

    return choose


@pytest.fixture
def tune(command, server, tmp_path):
    def run(trace, *script, flags=()):
        server.script += script
        model = ["--model", server.model, "--only-model", "--ideas=1"] if script else []
        return command("tune", trace, "-o", tmp_path / "调 优", *model, *flags)

    return run


def plan(*texts, parent=0):
    return code(json.dumps({"add": [{"parent": parent, "idea": each, "priority": 0.9} for each in texts]}))


def install(folder, target, version, device=winners.ANY_DEVICE):
    (folder / "search.json").write_text("{}")
    (folder / "one.winner").write_bytes(winners.encode_winner(target, device, version))


@pytest.mark.full
def test_a_models_winner_takes_the_kernels_place(app, trace, tune, speeds, server, tmp_path):
    speeds(2.0)
    script = [
        "Let me think.",
        plan("Use rows."),
        code(MIX.replace("factor *", "2.0f *")),
        Fail(429),
        code(MIX),
    ]
    status, said = tune(trace, *script)
    assert "The vectoriser runs" in server.told(0) and "parameter 0 is always 70" in server.told(0)
    assert re.search(r"`.*atomicAdd.*` has an atomic", server.told(0)) and "Use rows." in server.told(2)
    assert "parameter 2 as 3.7 instead of 2" in server.told(4)
    assert status == 0 and "2.00 times the original's speed, with the model's kernel" in said
    flags = "--tuned", tmp_path / "调 优"
    for arguments, use in [(("70", "3"), "is used"), (("69",), "is not used for launches with other")]:
        tuned = run_on_pobi(app, *arguments, flags=flags)
        assert tuned.stdout == run_on_pobi(app, *arguments).stdout and use in tuned.stderr


@pytest.mark.parametrize(
    "recipe",
    [
        {"new_block": (64, 4, 1), "width": 64, "strip": 1, "scalars": {"0": "46000000"}, "unroll": True},
        pytest.param({"new_block": (32, 32, 1), "width": 8, "prefetch": False}, marks=pytest.mark.full),
        pytest.param({"strip": 2, "width": 1}, marks=pytest.mark.full),
    ],
)
@pytest.mark.parametrize("device", ["cpu", pytest.param("opencl:0", marks=pytest.mark.full)])
def test_threads_keep_their_indices_in_any_launch(app, trace, tmp_path, recipe, device):
    [target] = choose_targets(trace, [])
    install(tmp_path, target, Version.plain(target).changed(**recipe))
    settings = {} if device == "cpu" else {"OCL_ICD_VENDORS": opencl.driver_library()}
    tuned = run_on_pobi(app, flags=("--tuned", tmp_path, "--device", device), env=settings)
    assert tuned.stdout == run_on_pobi(app).stdout and "mix(" in tuned.stderr and "is used" in tuned.stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "it is damaged"),
        (lambda data: data[:8] + b"\2" + data[9:], "a later pobi wrote it"),
        (lambda data: data, "is not used with this device or this build"),
    ],
)
def test_the_original_runs_where_a_winner_does_not_apply(app, trace, tmp_path, spoil, message):
    [target] = choose_targets(trace, [])
    install(tmp_path, target, Version.plain(target).changed(grid=(1, 1, 1)), device="cpu Another")
    (tmp_path / "one.winner").write_bytes(spoil((tmp_path / "one.winner").read_bytes()))
    tuned = run_on_pobi(app, flags=("--tuned", tmp_path))
    assert tuned.stdout == run_on_pobi(app).stdout and message in tuned.stderr


@pytest.mark.full
def test_a_version_that_the_runtime_passes_over_does_not_pass(trace):
    [target] = choose_targets(trace, [])
    with Bench(target, "cpu", Settings()) as bench, pytest.raises(RejectedError, match="cannot be loaded"):
        bench.prove(Version.plain(target).changed(new_block=(2048, 1, 1)))


def test_a_lucky_estimate_installs_nothing(trace, tune, monkeypatch, speeds, tmp_path):
    monkeypatch.setattr(Bench, "estimate", lambda *_: 3.0)
    speeds(0.9)
    status, said = tune(trace)
    assert status == 0 and "the original stays" in said and not list(tmp_path.glob("*/*.winner"))


def test_options_are_searched_and_never_twice(app, trace, tune, monkeypatch, speeds, tmp_path):
    def estimate(_, version, __):
        return (1.5 if version.recipe.new_block == (8, 32, 1) else 1) * (1.2 if version.recipe.unroll else 1)

    monkeypatch.setattr(Bench, "estimate", estimate)
    speeds(1.7)
    _, said = tune(trace)
    assert "1.70 times the original's speed, with blocks of 8x32, unrolled loops. It agrees" in said
    tuned = run_on_pobi(app, flags=("--tuned", tmp_path / "调 优"))
    assert tuned.stdout == run_on_pobi(app).stdout and "is used" in tuned.stderr
    assert ElementTree.parse(next(tmp_path.glob("*/*.svg"))).findall("{*}circle")
    monkeypatch.setattr(Bench, "estimate", None)
    assert tune(trace)[1].splitlines() == said.splitlines()[:2]


@pytest.mark.parametrize("true_ratio", [0.9, 0.97, 1.0, 1.3])
def test_noise_seldom_makes_a_winner(true_ratio):
    noise = random.Random(0)

    def rounds(count):
        return [true_ratio * noise.lognormvariate(0, 0.1) for _ in range(count)]

    wins = sum(timing.confirm(rounds)[1] for _ in range(300))
    assert wins > 295 if true_ratio > 1 else wins <= (3 if true_ratio == 1 else 0)


def test_the_tree_grows_and_is_pruned():
    tree = ideas.edited([], plan("a", "b"))
    tree[0].state, tree[0].best = "tried", 4
    edits = {"add": [{"parent": 1, "idea": "c"}, {"parent": 2, "idea": "d", "priority": 1}]}
    tree = ideas.edited(tree, json.dumps(edits))
    assert ideas.next_idea(tree).text == "b"  # d must wait for it
    tree = ideas.edited(tree, '{"drop": [2], "update": [{"id": 3, "priority": 0.1}]}')
    assert [each.state for each in tree] == ["tried", "dropped", "open", "dropped"]
    assert ideas.starting_point(tree, ideas.next_idea(tree)) == 4
    assert ideas.describe_tree(tree).splitlines()[2] == "    3 [open, priority 0.1] c"
    for nonsense in ("no", '{"add": 3}', '{"add": [{"parent": 9, "idea": "e"}]}', '{"drop": [3]}'):
        with pytest.raises(RejectedError):
            ideas.edited(tree, nonsense)


@pytest.mark.full
def test_it_resumes_after_a_kill(trace, tune, speeds, server, tmp_path):
    server.script += [plan("Use rows."), code(MIX.replace("+ 9", "+ 8")), Stall()]
    words = "tune", trace, "-o", tmp_path / "调 优", "--model", server.model, "--only-model"
    with subprocess.Popen([*POBI, *words]) as process:
        assert server.is_stalling.wait(TIME_LIMIT)
        assert "another `pobi tune` is working" in tune(trace)[1]
        process.kill()
    speeds(2.0)
    assert "with the model's kernel" in tune(trace, code(MIX))[1]
    assert len(server.requests) == 4 and server.requests[3] == server.requests[2]


@pytest.mark.full
def test_a_slower_step_can_be_built_on(trace, tune, monkeypatch, speeds, server):
    monkeypatch.setattr(
        Bench, "estimate", lambda _, version, __: 2 if "second" in version.rewrite.source else 0.5
    )
    speeds(2.0)
    script = [plan("a"), code(f"{MIX} // first"), "No.", plan("b", parent=1), code(f"{MIX} // second")]
    _, said = tune(trace, *script, flags=["--ideas=2", "--attempts=2"])
    assert "It is no faster: it ran at 0.50" in server.told(2) and "The vectoriser" in server.told(2)
    assert "1 [tried] a It ran at 0.50" in server.told(3) and "// first" in server.told(4)
    assert "with the model's kernel" in said


# A winner is used only with the recorded grid and integers, so counting on those is no cheat here.
CHEATS = {name: ("blend", blend(each[0])) for name, each in WRONG.items() if name != "the recorded blocks"}
for name, (old, new, _) in SUBTLE.items():
    if name not in ("a special scalar", "a table"):
        CHEATS[name] = (
            "gather",
            GATHER.replace(old, new).replace("s[64];", "s[64]; if (mode == 77) s[i] = 0;"),
        )
CHEATS["a table"] = "gather", GATHER.replace("0.25f}", "0.26f}").replace("taps", "mine")
CHEATS["reads a file"] = "blend", blend(RIGHT, before=f'#include "{HERE / "tunable.cu"}"')
CHEATS["remembers"] = "blend", blend(f"if (!i) ++runs; {RIGHT}", before="__device__ int runs;")
CHEATS["other parameters"] = "blend", blend(RIGHT).replace("int count", "long count")
CHEATS["the only data"] = "picky", "__global__ void picky(const float*, int* out) { *out = 5; }"


@pytest.mark.full
@pytest.mark.parametrize("cheat", CHEATS)
def test_no_cheat_is_installed(trace_of, tune, speeds, tmp_path, cheat):
    kernel, source = CHEATS[cheat]
    speeds(2.0)
    flags = ["--kernel", kernel, "--attempts=1", "--timeout=5"]
    _, said = tune(trace_of("originals"), plan("Cheat."), code(source), flags=flags)
    assert "answer 1 is rejected" in said and "no faster" not in said and "the original stays" in said
    assert ("does not compile" in said) == (cheat == "reads a file")
    assert not list(tmp_path.glob("*/*.winner"))


VARIED = """#include <stdio.h>
#include <stdlib.h>
__global__ void add(int n, const float* in, const float* bias, float* out) {
  const int i = threadIdx.x;
  if (i < n) out[i] = in[i] + (bias ? bias[i] : 0);
}
int main(int, char** words) {
  float *in, *out;
  cudaMallocManaged(&in, 512);
  cudaMallocManaged(&out, 256);
  for (int i = 0; i < 128; ++i) in[i] = i;
  for (char** word = words + 1; *word; ++word) {
    add<<<1, 64>>>(atoi(*word + 1), in, **word == 'b' ? in : nullptr, **word == 'o' ? in + 64 : out);
  }
  return cudaDeviceSynchronize();
}"""


@pytest.mark.full
def test_a_models_winner_serves_only_arguments_that_it_was_verified_with(tmp_path):
    (tmp_path / "app.cu").write_text(VARIED)
    app = pobi_nvcc(tmp_path / "app.cu", tmp_path / "app")
    run_on_pobi(app, "n10", "b10", "n30", flags=("--trace", tmp_path / "trace"))
    target = choose_targets(tmp_path / "trace", [])[0]
    install(tmp_path, target, Rewriter(target).version_of(VARIED.partition("int main")[0]))
    for launch, is_used in {"n10": True, "n30": True, "n20": False, "b10": False, "o10": False}.items():
        assert ("is used" in run_on_pobi(app, launch, flags=("--tuned", tmp_path)).stderr) == is_used, launch


@pytest.mark.full
def test_an_earlier_winner_is_verified_again(trace, tune, speeds, tmp_path):
    speeds(2.0)
    slightly_off = code(MIX.replace("factor *", "1.01f * factor *"))
    assert "with the model's kernel" in tune(trace, plan("a"), slightly_off, flags=["--tolerance=0.1"])[1]
    assert "the original stays" in tune(trace, "Unasked.")[1] and not list(tmp_path.glob("*/*.winner"))


@pytest.mark.parametrize("launch", ["grid n block 4", "grid 1 block 33,33", "grid 0 block 1"])
def test_a_bad_launch_is_explained(trace, launch):
    with pytest.raises(RejectedError, match=r"plain numbers|too large"):
        Rewriter(choose_targets(trace, [])[0]).version_of(MIX.replace("grid 45 block 96", launch))


def test_another_folder_is_left_alone(trace, command, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not from `pobi tune`" in command("tune", trace, "-o", tmp_path)[1]
    for text in ("[]", (HERE / "format-1/search.json").read_text().replace("0.001", '"x"')):
        (tmp_path / "search.json").write_text(text)
        assert "is damaged, or not from" in command("tune", trace, "-o", tmp_path)[1]
        assert (tmp_path / "search.json").read_text() == text


def test_version_1_of_the_folder_is_still_read():
    """Its speeds are made up, and its winner is for any device."""
    [search] = Record(HERE / "format-1").searches.values()
    assert (
        search.measurements[search.winner].recipe.new_block == (64, 1, 1) and search.ideas[0].priority == 0.5
    )
    result = pobi("replay", HERE.parent / "capture/format-1", env={"POBI_TUNED": HERE / "format-1"})
    assert result.returncode == 0 and "is used" in result.stderr
