"""Writes small containers of every kind, so that most tests need no nvcc."""

import struct

import lz4.block
import zstandard

PTX, MACHINE_CODE, LTO = 1, 2, 8
LZ4, ZSTD, ONE_ARCHITECTURE, ONE_FAMILY = 0x2000, 0x8000, 0x100000, 0x200000
HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"


def storing_kernel(name, value):
    """PTX for a kernel that stores `value` plus the block's width through its one parameter."""
    return f"""
.visible .entry {name}(.param .u64 out) {{
  .reg .b32 %r<2>;
  .reg .b64 %rd<1>;
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %ntid.x;
  add.s32 %r1, %r0, {value};
  st.global.u32 [%rd0], %r1;
  ret;
}}
"""


def module(**kernels):
    return (HEAD + "".join(storing_kernel(name, value) for name, value in kernels.items())).encode()


def padded(data):
    return data + bytes(-len(data) % 8)


def entry(contents, architecture=80, kind=PTX, flags=0, expanded_size=None, source_name=b""):
    contents += b"\0"
    payload = contents
    if flags & ZSTD:
        payload = zstandard.compress(contents)
    elif flags & LZ4:
        payload = lz4.block.compress(contents, store_size=False)
    compressed_size, true_size = (len(payload), len(contents)) if payload is not contents else (0, 0)
    payload = padded(payload)
    name = padded(source_name)
    sizes = struct.pack("<HHIQI8x", kind, 0x101, 64 + len(name), len(payload), compressed_size)
    name_place = struct.pack("<II", 64 if name else 0, len(source_name))
    rest = struct.pack("<Q8xQ", flags | 0x11, expanded_size or true_size)
    return sizes + struct.pack("<I", architecture) + name_place + rest + name + payload


def machine_code(architecture):
    return entry(cubin(architecture), architecture, MACHINE_CODE)


def fatbin(*entries, claimed_size=None):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, claimed_size or len(body)) + body


def elf_header(machine, abi_version=0, flags=0, table_offset=0, sections=0):
    identification = b"\x7fELF" + bytes([2, 1, 1, 0, abi_version]) + bytes(7)
    fields = (1, machine, 1, 0, 0, table_offset, flags, 64, 0, 0, 64, sections, min(sections, 1))
    return identification + struct.pack("<HHIQQQIHHHHHH", *fields)


def cubin(architecture, abi_version=8):
    return elf_header(190, abi_version, architecture << 8 if abi_version >= 8 else architecture)


def cubin_with_lines(architecture, *texts):
    """As -lineinfo makes it. Several texts are relocatable code that was linked."""
    suffixes = [f".{number}" for number in range(len(texts))] if len(texts) > 1 else [""]
    names = [f".nv_debug_ptx_txt{suffix}" for suffix in suffixes]
    sections = {name: text.replace(b"\n", b"\0") for name, text in zip(names, texts, strict=True)}
    return elf_file(sections, 190, 8, architecture << 8)


def machine_code_with_lines(architecture, *texts, flags=0):
    contents = cubin_with_lines(architecture, *texts)
    return entry(contents, architecture, MACHINE_CODE, flags, source_name=b"kernel.cu")


def host_object(sections):
    return elf_file(sections, 62)


def elf_file(sections, machine, abi_version=0, flags=0):
    """`sections` is a dictionary from names to contents."""
    names = b"\0.shstrtab\0" + b"".join(name.encode() + b"\0" for name in sections)
    body, table = b"", bytes(64)
    for name, contents in {".shstrtab": names, **sections}.items():
        kind = 3 if name == ".shstrtab" else 1
        name_offset = names.index(name.encode() + b"\0")
        table += struct.pack(
            "<IIQQQQIIQQ", name_offset, kind, 0, 0, 64 + len(body), len(contents), 0, 0, 8, 0
        )
        body += padded(contents)
    return elf_header(machine, abi_version, flags, 64 + len(body), len(table) // 64) + body + table


def archive(*members):
    return b"!<arch>\n" + b"".join(
        f"{'member.o/':48}{len(member):<10}`\n".encode() + member + b"\n" * (len(member) % 2)
        for member in members
    )
