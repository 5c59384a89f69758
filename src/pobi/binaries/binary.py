"""One file, and the modules of GPU code that a program would load from it."""

import mmap
import struct
from collections.abc import Iterator

from pobi.binaries.elf_file import Contents, ElfFile, is_host_elf
from pobi.containers import DeviceCode, archive, elf, find_code
from pobi.errors import PobiError
from pobi.front_end import is_lifting

WRAPPER_SECTION = ".nvFatBinSegment"
LINKED_WRAPPER_VERSION = 2
# What a program registers: a magic, a version, the fatbin's address, and that of a list of linked fatbins.
WRAPPER = struct.Struct("<IIQQ")

_FATBIN_POINTER_OFFSET = 8
_FATBIN_SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_SHEBANG = b"#!"
_SCRIPT_SUFFIXES = (".py", ".sh")
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp")


class Binary:
    def __init__(self, path: str) -> None:
        self.path = path
        self.contents = _map(path)
        self.is_archive = self.contents[: len(archive.MAGIC)] == archive.MAGIC
        self.elf = ElfFile(self.contents, path) if is_host_elf(self.contents) else None

    @property
    def is_unlinked(self) -> bool:
        """An object or a static library, whose undefined names other files may yet define."""
        return self.is_archive or (self.elf is not None and self.elf.is_object)

    def elf_files(self) -> Iterator[ElfFile]:
        """The file itself, or an archive's members."""
        if self.elf:
            yield self.elf
        elif self.is_archive:
            for member in map(bytes, archive.read_members(memoryview(self.contents), self.path)):
                if is_host_elf(member):
                    yield ElfFile(member, self.path)

    def modules(self) -> list[DeviceCode]:
        if self.elf or self.is_archive:
            return [module for file in self.elf_files() for module in _modules_of(file)]
        self._refuse_other_text()
        return find_code(memoryview(self.contents), self.path)

    def _refuse_other_text(self) -> None:
        """Any text would be read as PTX, and its owner told to correct that."""
        name = self.path.lower()
        if name.endswith(_SOURCE_SUFFIXES):
            raise PobiError(f"{self.path} is source code. Build it with `pobi nvcc`, and name the program.")
        if self.contents[: len(_SHEBANG)] == _SHEBANG or name.endswith(_SCRIPT_SUFFIXES):
            raise PobiError(
                f"{self.path} is a script, which holds no GPU code. "
                "Name the programs that it starts, or the folder of the packages that it imports."
            )


def code_size(module: DeviceCode, capability: int) -> int:
    """Of its PTX, or of one version of its machine code. In bytes, known without decompressing it."""
    versions = [piece.best_ptx(capability) if piece.has_ptx else piece.versions[0] for piece in module.pieces]
    return sum(version.expanded_size or len(version.payload) for version in versions)


def _map(path: str) -> Contents:
    try:
        with open(path, "rb") as file:
            try:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            except ValueError:  # it is empty
                return b""
    except OSError as error:
        raise PobiError(f"cannot read {path}: {error.strerror}.") from None


def _modules_of(file: ElfFile) -> list[DeviceCode]:
    if not any(map(file.section, _FATBIN_SECTIONS)):
        return []
    modules = list(elf.read_elf(memoryview(file.contents), file.origin))
    outputs = list(_device_linker_outputs(file))
    if outputs and is_lifting() and any(each.is_relocatable and not each.has_ptx for each in modules):
        return [module for module in modules if not module.is_relocatable]  # the linker's output is lifted
    return [module for module in modules if not any(_starts(output, module) for output in outputs)]


def _device_linker_outputs(file: ElfFile) -> Iterator[memoryview]:
    """Where they start. nvcc leaves one in most programs: machine code, which pobi runs from its inputs."""
    wrappers, fatbins = file.section(WRAPPER_SECTION), file.section(_FATBIN_SECTIONS[0])
    if wrappers is None or fatbins is None:
        return
    contents = file.view(wrappers)
    for offset in range(0, len(contents) - WRAPPER.size + 1, WRAPPER.size):
        if WRAPPER.unpack_from(contents, offset)[1] == LINKED_WRAPPER_VERSION:
            start = file.pointer_at(wrappers, offset + _FATBIN_POINTER_OFFSET) - fatbins.address
            if start >= 0:
                yield file.view(fatbins)[start:]


def _starts(place: memoryview, module: DeviceCode) -> bool:
    piece = module.pieces[0]
    if piece.fatbin is None or piece.has_ptx:
        return False
    return place[: len(piece.fatbin)] == piece.fatbin
