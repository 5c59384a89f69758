"""The Python side of the cache. test_caching.py tests it together with the libraries."""

import os
import stat

import pytest

from pobi.errors import PobiError
from pobi.jit import cache


def key(number):
    return cache.digest(str(number).encode())


def test_location(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.setenv("XDG_CACHE_HOME", "/var/cache")
    monkeypatch.setenv("POBI_CACHE_DIR", "here")
    assert cache.location() == tmp_path / "here"
    monkeypatch.setenv("POBI_CACHE_DIR", "")
    assert str(cache.location()) == "/var/cache/pobi"
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert str(cache.location()) == "/home/someone/.cache/pobi"


@pytest.mark.parametrize(
    ("text", "size"),
    [("", 2**30), ("0", 0), ("4096", 4096), ("500M", 500 << 20), ("1.5 GiB", 3 << 29), (" 2kb", 2048)],
)
def test_size_limit(monkeypatch, text, size):
    monkeypatch.setenv("POBI_CACHE_SIZE", text)
    assert cache.size_limit() == size


@pytest.mark.parametrize("text", ["lots", "-1", "1e9", "5X", "9" * 400])
def test_bad_size_limit(monkeypatch, text):
    monkeypatch.setenv("POBI_CACHE_SIZE", text)
    with pytest.raises(PobiError, match=r"POBI_CACHE_SIZE .* like 500M"):
        cache.size_limit()


def test_entries_are_private_whatever_the_umask(cold_cache):
    previous = os.umask(0)
    try:
        cache.Writer(cold_cache).store(key(0), b"code")
    finally:
        os.umask(previous)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cold_cache, *sorted(cold_cache.rglob("*")))]
    assert modes == [0o700, 0o700, 0o600]


def test_least_recently_used_entries_go_first(cold_cache, monkeypatch):
    monkeypatch.setenv("POBI_CACHE_SIZE", "10K")
    writer = cache.Writer(cold_cache)
    paths = [cold_cache / "v1" / key(number).hex() for number in range(30)]
    for number, path in enumerate(paths):
        writer.store(key(number), bytes(1000))
        os.utime(path, (number, number))
        os.utime(paths[0])
        assert cache.usage().size <= 10 << 10
    kept = [number for number, path in enumerate(paths) if path.exists()]
    assert len(kept) >= 7
    assert kept == [0, *range(31 - len(kept), 30)]


def test_limit_of_zero_stores_nothing(cold_cache, monkeypatch):
    monkeypatch.setenv("POBI_CACHE_SIZE", "0")
    cache.Writer(cold_cache).store(key(0), b"code")
    assert not cold_cache.exists()


def test_clear_removes_only_what_is_ours(cold_cache):
    assert cache.usage() == cache.clear() == (0, 0)
    cache.Writer(cold_cache).store(key(0), bytes(60))
    (cold_cache / "v1" / f"{key(1).hex()}.1f.tmp").write_bytes(bytes(10))
    theirs = [cold_cache / "notes.txt", cold_cache / "v1" / "thesis.tex", cold_cache / key(2).hex()]
    for path in theirs:
        path.write_text("mine")
    assert cache.usage() == cache.clear() == (2, 110)
    assert sorted(path for path in cold_cache.rglob("*") if path.is_file()) == sorted(theirs)
