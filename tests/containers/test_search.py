import codecs
import struct
import tracemalloc

import pytest

from pobi.containers import bundle, find_code, find_ptx
from pobi.errors import InvalidImageError, NoPtxError, PobiError
from pobi.ptx import PtxModule
from tests.containers import images
from tests.containers.images import LZ4, ZSTD, entry, fatbin, host_object, machine_code

FIRST = images.module(first=1)
SECOND = images.module(second=2)


def sources(data, capability=80):
    return [code.sources(capability) for code in find_code(data, "sample")]


@pytest.mark.parametrize("compression", [0, LZ4, ZSTD])
def test_fatbin(compression):
    assert sources(fatbin(machine_code(80), entry(FIRST, flags=compression))) == [[FIRST]]


@pytest.mark.parametrize(
    ("present", "capability", "chosen"),
    [
        ("52 90 75", 80, "75"),
        ("75 80 86", 80, "80"),
        ("75 80 86", 89, "86"),
        ("120 90 100", 80, "90"),
        ("52 86", 80, "52"),
        ("90a 90", 90, "90"),
        ("80 90a", 90, "90a"),
        ("80 90a", 100, "80"),
        ("80 100f", 103, "100f"),
        ("80 100f", 120, "80"),
    ],
)
def test_choice_of_ptx(present, capability, chosen):
    flags = {"a": images.ONE_ARCHITECTURE, "f": images.ONE_FAMILY}
    entries = [entry(n.encode(), int(n.rstrip("af")), flags=flags.get(n[-1], 0)) for n in present.split()]
    assert sources(fatbin(*entries), capability) == [[chosen.encode()]]


def test_each_fatbin_in_a_section_is_a_module():
    section = fatbin(entry(FIRST)) + bytes(24) + fatbin(entry(SECOND, flags=ZSTD))
    assert sources(host_object({".text": b"code", ".nv_fatbin": section})) == [[FIRST], [SECOND]]


def test_relocatable_pieces_are_one_module(tmp_path):
    path = tmp_path / "破壁 app"
    pieces = fatbin(entry(FIRST)) + fatbin(entry(SECOND))
    path.write_bytes(host_object({".nv_fatbin": fatbin(machine_code(80)), "__nv_relfatbin": pieces}))
    assert [code.sources() for code in find_ptx(path)] == [[FIRST, SECOND]]


def test_static_library():
    objects = [host_object({".nv_fatbin": fatbin(entry(text))}) for text in (FIRST, SECOND)]
    assert sources(images.archive(b"odd", *objects)) == [[FIRST], [SECOND]]


def test_bundle_links_images_of_different_kinds():
    assert sources(bundle.write_images([FIRST, fatbin(entry(SECOND))])) == [[FIRST, SECOND]]


def test_first_bundle_format_stays_readable():
    stored = b"\x7fpobimod" + bytes.fromhex("0100000000000000 0c00000000000000 0400000000000000") + b"text"
    assert sources(stored) == [[b"text"]]


def test_later_bundle_format_is_refused():
    with pytest.raises(InvalidImageError, match="Upgrade pobi"):
        sources(b"\x7fpobimod" + (2).to_bytes(8, "little") + bytes(8))


@pytest.mark.parametrize(
    "saved",
    [
        FIRST + b"\0",
        FIRST.replace(b"\n", b"\r\n"),
        FIRST.replace(b"\n", b"\r"),
        codecs.BOM_UTF8 + FIRST,
        ("// 破壁 一二三\n" + FIRST.decode()).encode("utf-16"),
        codecs.BOM_UTF16_BE + FIRST.decode().encode("utf-16-be"),
        FIRST.decode().encode("utf-32"),
    ],
    ids=["zero", "crlf", "cr", "bom", "utf-16", "utf-16-be", "utf-32"],
)
def test_text_as_people_save_it(saved):
    (texts,) = sources(saved)
    assert PtxModule(texts).index == PtxModule([FIRST]).index


@pytest.mark.parametrize(
    ("data", "held"),
    [
        (fatbin(machine_code(90), machine_code(75)), "for sm_75, sm_90, and"),
        (fatbin(entry(b"x", kind=images.LTO)), "for lto_80, and"),
        (images.cubin(120), "for sm_120, and"),
        (images.cubin(61, abi_version=7), "for sm_61, and"),
        (host_object({".nv_fatbin": fatbin(machine_code(86)) * 3}), "for sm_86, and"),
        (
            host_object({"__nv_relfatbin": fatbin(entry(FIRST)) + fatbin(machine_code(80))}),
            "a part linked into",
        ),
    ],
    ids=["fatbin", "lto", "cubin", "old cubin", "program", "one piece"],
)
def test_no_ptx_names_the_architectures_and_the_remedy(tmp_path, data, held):
    path = tmp_path / "app"
    path.write_bytes(data)
    with pytest.raises(NoPtxError) as caught:
        find_ptx(path)
    for part in (str(path), held, "-gencode arch=compute_80,code=compute_80"):
        assert part in str(caught.value)


WHOLE = {
    "fatbin": fatbin(machine_code(80), entry(FIRST, flags=ZSTD)),
    "lz4": fatbin(entry(FIRST, flags=LZ4)),
    "object": host_object({".nv_fatbin": fatbin(entry(FIRST))}),
    "archive": images.archive(host_object({".nv_fatbin": fatbin(entry(FIRST))})),
    "bundle": bundle.write_images([fatbin(entry(FIRST))]),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_cut_off_anywhere(kind):
    for size in range(9, len(WHOLE[kind])):
        with pytest.raises(InvalidImageError, match="sample is cut off or damaged"):
            sources(WHOLE[kind][:size])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (fatbin(entry(FIRST), claimed_size=2**64 - 1), "claims 18446744073709551631 bytes"),
        (fatbin(entry(FIRST)[:-8]), "an entry does not fit"),
        (fatbin(bytes(64)), "an entry does not fit"),
        (fatbin(entry(FIRST, flags=ZSTD, expanded_size=2**50)), "past the limit of 1 GiB"),
        (fatbin(entry(bytes(10**7), flags=ZSTD, expanded_size=100)), "does not expand to the 100 bytes"),
        (fatbin(entry(FIRST, flags=LZ4, expanded_size=10**6)), "does not expand to the 1000000 bytes"),
        (fatbin(entry(FIRST, flags=LZ4, expanded_size=10)), "not valid LZ4"),
        (WHOLE["fatbin"].replace(b"\x28\xb5\x2f\xfd", b"junk"), "not valid zstd"),
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not GPU code"),
        (host_object({".text": b"code"}), "holds no GPU code"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, reason):
    with pytest.raises(InvalidImageError, match=reason):
        sources(data)


@pytest.mark.parametrize(
    "data",
    [
        fatbin(entry(FIRST), claimed_size=2**40),
        fatbin(entry(FIRST)[:8] + (2**40).to_bytes(8, "little") + entry(FIRST)[16:]),
        fatbin(entry(FIRST, flags=LZ4, expanded_size=2**30)),
        fatbin(entry(FIRST, flags=ZSTD, expanded_size=2**30)),
        bundle.write_images([fatbin(entry(bytes(2**20), flags=ZSTD))] * 2**10),
    ],
    ids=["fatbin", "entry", "lz4", "zstd", "in all"],
)
def test_a_huge_claim_is_refused_before_it_is_allocated(data):
    tracemalloc.start()
    try:
        with pytest.raises(InvalidImageError, match="cut off or damaged"):
            sources(data)
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


def test_an_object_with_its_count_of_sections_in_the_table():
    data = bytearray(host_object({".nv_fatbin": fatbin(entry(FIRST))}))
    struct.pack_into("<HH", data, 60, 0, 0xFFFF)
    struct.pack_into("<QI", data, len(data) - 3 * 64 + 32, 3, 1)
    assert sources(bytes(data)) == [[FIRST]]


def test_overlapping_sections_are_refused():
    data = bytearray(host_object({".nv_fatbin": fatbin(entry(FIRST))}))
    struct.pack_into("<H", data, 60, 13)
    with pytest.raises(InvalidImageError, match="overlap"):
        sources(bytes(data + data[-64:] * 10))


@pytest.mark.parametrize(("name", "reason"), [("absent", "No such file"), (".", "Is a directory")])
def test_unreadable_file(tmp_path, name, reason):
    with pytest.raises(PobiError, match=f"cannot read .*: {reason}"):
        find_ptx(tmp_path / name)
