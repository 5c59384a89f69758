"""What a running program reads from the cache, and when it must compile again."""

import os
import shutil
from pathlib import Path

import llvmlite
import pytest

import pobi
from pobi.containers import bundle
from pobi.jit import cache
from tests.containers.images import HEAD, ZSTD, entry, fatbin, module

MODULE = fatbin(entry(module(a=10, b=20), flags=ZSTD))
RIGHT = (["loaded", "11"], "")


def entries():
    return sorted((cache.location() / "v1").iterdir())


def test_warm_run_starts_no_compiler(host):
    steps = host.load(MODULE), "launch a", "launch b"
    for _ in range(2):
        assert host.run(*steps) == (["loaded", "11", "21"], "")
        assert len(host.workers) == 1


def test_nothing_starts_before_a_module_is_used(host, cold_cache):
    assert host.run() == ([], "")
    assert host.workers == []
    assert not cold_cache.exists()


def test_only_the_launched_kernel_is_parsed(host):
    text = module(a=10) + b".visible .entry broken(.param .u64 out) { nonsense; }"
    assert host.run(host.load(fatbin(entry(text))), "launch a") == RIGHT


def test_keys_tell_apart_all_that_changes_the_code(host):
    host.run(host.load(MODULE), "launch a")
    changes = [
        (MODULE, "launch b", {}, "21"),
        (MODULE, "launch-wide a", {}, "74"),
        (MODULE, "launch a", {"POBI_CPU": "sse2"}, "11"),
        (MODULE, "launch a", {"POBI_CPU_MODE": "general"}, "11"),
        (fatbin(entry(module(a=30, b=20))), "launch a", {}, "31"),
    ]
    for image, step, settings, value in changes:
        before = len(entries())
        assert host.run(host.load(image), step, env=settings) == (["loaded", value], "")
        assert len(entries()) > before


def test_capability_chooses_the_ptx(host):
    steps = host.load(fatbin(entry(module(a=75), 75), entry(module(a=86), 86))), "launch a"
    assert host.run(*steps) == (["loaded", "76"], "")
    assert host.run(*steps, env={"POBI_CAPABILITY": "8.6"}) == (["loaded", "87"], "")


def test_linked_pieces_are_part_of_the_key(host):
    caller = """
        .extern .func (.param .b32 result) answer();
        .visible .entry a(.param .u64 out) {
          .reg .b32 %r; .reg .b64 %rd; .param .b32 result;
          call (result), answer, ();
          ld.param.b32 %r, [result]; ld.param.u64 %rd, [out]; st.global.u32 [%rd], %r;
          ret;
        }"""
    for value in ("1", "2"):
        callee = f".visible .func (.param .b32 result) answer() {{ st.param.b32 [result], {value}; ret; }}"
        linked = bundle.write_images([(HEAD + caller).encode(), (HEAD + callee).encode()])
        assert host.run(host.load(linked), "launch a") == (["loaded", value], "")


def test_only_a_changed_compiler_compiles_again(host):
    shutil.copytree(Path(pobi.__file__).parent, host.imports / "pobi", ignore=shutil.ignore_patterns("*.so*"))
    # A second llvmlite, of links to the real one's files, except the one that has its version.
    other_llvmlite = host.imports / "llvmlite" / "__init__.py"
    other_llvmlite.parent.mkdir()
    for path in Path(llvmlite.__file__).parent.glob("*"):
        if not path.name.startswith("__"):
            other_llvmlite.with_name(path.name).symlink_to(path)
    shutil.copy(llvmlite.__file__, other_llvmlite)
    source = host.imports / "pobi" / "ir" / "types.py"
    steps = host.load(MODULE), "launch a"

    def entries_added():
        before = cache.usage().entries
        assert host.run(*steps) == RIGHT
        return cache.usage().entries - before

    per_version = entries_added() - 1
    source.touch()
    assert entries_added() == 0
    source.write_text(source.read_text() + "# edited\n")
    assert entries_added() == per_version
    other_llvmlite.write_text(other_llvmlite.read_text() + "__version__ += '.post1'\n")
    assert entries_added() == per_version


def flip_a_bit(path, _):
    contents = bytearray(path.read_bytes())
    contents[-1] ^= 1
    path.write_bytes(contents)


DAMAGE = {
    "flipped": flip_a_bit,
    "cut off": lambda path, _: os.truncate(path, 20),
    "misplaced": lambda path, other: path.write_bytes(other),
    "writable by others": lambda path, _: path.chmod(0o666),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entries_are_rebuilt(host, damage):
    steps = host.load(MODULE), "launch a"
    host.run(*steps)
    contents = [path.read_bytes() for path in entries()]
    for number, path in enumerate(entries()):
        DAMAGE[damage](path, contents[number - 1])
    for _ in range(2):
        assert host.run(*steps) == RIGHT
        assert len(host.workers) == 2


def test_reading_an_entry_marks_it_as_used(host):
    steps = host.load(MODULE), "launch a"
    host.run(*steps)
    for path in entries():
        os.utime(path, (0, 0))
    host.run(*steps)
    assert all(path.stat().st_mtime > 0 for path in entries())


def test_eight_processes_share_a_cold_cache(host):
    steps = host.load(MODULE), "launch a", "launch b"
    processes = [host.start(*steps) for _ in range(8)]
    assert [process.communicate() for process in processes] == [("loaded\n11\n21\n", "")] * 8
    assert not any(path.suffix for path in entries())
    started = host.workers
    host.run(*steps)
    assert host.workers == started


def test_unusable_cache_folder_only_costs_time(host, tmp_path):
    (tmp_path / "file").touch()
    assert host.run(host.load(MODULE), "launch a", env={"POBI_CACHE_DIR": tmp_path / "file" / "x"}) == RIGHT


@pytest.mark.parametrize(
    ("settings", "folder"),
    [
        ({"POBI_CACHE_DIR": "缓存 here"}, "缓存 here"),
        ({"POBI_CACHE_DIR": "", "XDG_CACHE_HOME": "{}/xdg"}, "xdg/pobi"),
        ({"POBI_CACHE_DIR": "", "XDG_CACHE_HOME": "relative", "HOME": "{}"}, ".cache/pobi"),
    ],
)
def test_libraries_and_python_agree_on_the_location(host, tmp_path, monkeypatch, settings, folder):
    monkeypatch.chdir(tmp_path)
    for name, value in settings.items():
        monkeypatch.setenv(name, value.format(tmp_path))
    host.run(host.load(MODULE))
    assert cache.location() == tmp_path / folder
    assert cache.usage().entries == 2
