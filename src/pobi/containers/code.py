"""GPU code as containers hold it, and the choice among its versions."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from pobi.containers.compression import Compression, decompress
from pobi.errors import InvalidImageError, NoPtxError

DEFAULT_CAPABILITY = 80
# Over thirty times the largest module known to us.
MAX_EXPANDED_SIZE = 1 << 30
LIFTING_HINT = (
    "Or read docs/licensing.md, and then give pobi --lift-sass to translate machine code for sm_80 to sm_89."
)


class Kind(Enum):
    """The value is how nvcc's options begin an architecture's name."""

    PTX = "compute"
    MACHINE_CODE = "sm"
    LTO = "lto"


@dataclass(frozen=True)
class Version:
    """One compilation of a source file. It is decompressed only if it is chosen."""

    kind: Kind
    architecture: int  # 80 for sm_80; 0 where the container does not say
    payload: memoryview
    suffix: str = ""  # "a" or "f" for code that is tied to one architecture or to its family
    compression: Compression = Compression.NONE
    expanded_size: int = 0

    @property
    def target(self) -> str:
        return f"{self.kind.value}_{self.architecture}{self.suffix}"

    def suits(self, capability: int) -> bool:
        if self.suffix == "a":
            return self.architecture == capability
        if self.suffix == "f" and self.architecture // 10 != capability // 10:
            return False
        return self.architecture <= capability


@dataclass(frozen=True)
class Piece:
    """One source file's code, in each version that it was compiled to."""

    versions: tuple[Version, ...]
    plain_text: bool = False  # given as PTX text, and so perhaps never seen by a compiler
    fatbin: memoryview | None = None  # the whole fatbin that it came from, as a program registers it

    @property
    def has_ptx(self) -> bool:
        return any(version.kind is Kind.PTX for version in self.versions)

    def best_ptx(self, capability: int) -> Version:
        """The newest PTX that suits the capability, or else the nearest.

        NVIDIA's driver refuses newer PTX, but most of it uses no newer instruction, and we can tell.
        """

        def rank(version: Version) -> tuple[bool, int, str]:
            return not version.suits(capability), abs(version.architecture - capability), version.suffix

        return min((version for version in self.versions if version.kind is Kind.PTX), key=rank)


@dataclass(frozen=True)
class DeviceCode:
    """One module: a piece, or the pieces that `nvcc -rdc` or a program links together."""

    origin: str  # names it in messages
    pieces: tuple[Piece, ...]
    is_relocatable: bool = False  # so its machine code, unlike its PTX, still needs a linker

    @property
    def has_ptx(self) -> bool:
        return all(piece.has_ptx for piece in self.pieces)

    def sources(self, capability: int = DEFAULT_CAPABILITY) -> list[bytes]:
        """The PTX of each piece, as `pobi.ptx.PtxModule` takes it."""
        if not self.has_ptx:
            raise no_ptx_error(self.origin, self.pieces)
        versions = [piece.best_ptx(capability) for piece in self.pieces]
        size = sum(
            version.expanded_size for version in versions if version.compression is not Compression.NONE
        )
        if size > MAX_EXPANDED_SIZE:
            limit = f"{MAX_EXPANDED_SIZE >> 30} GiB"
            raise damaged(self.origin, f"its PTX claims to expand to {size} bytes, past the limit of {limit}")
        return list(map(self._text, self.pieces, versions))

    def expand(self, version: Version) -> bytes:
        what = f"its {version.target} {'PTX' if version.kind is Kind.PTX else 'code'}"
        if version.compression is not Compression.NONE and version.expanded_size > MAX_EXPANDED_SIZE:
            raise damaged(
                self.origin, f"{what} claims to expand past the limit of {MAX_EXPANDED_SIZE >> 30} GiB"
            )
        try:
            return decompress(version.payload, version.compression, version.expanded_size)
        except ValueError as error:
            raise damaged(self.origin, f"{what} {error}") from None

    def _text(self, piece: Piece, version: Version) -> bytes:
        text = self.expand(version)
        # A fatbin pads with zeros, but in a file of UTF-16 they are part of the last character.
        return text if piece.plain_text else text.rstrip(b"\0")


def damaged(origin: str, reason: str) -> InvalidImageError:
    return InvalidImageError(f"{origin} is cut off or damaged: {reason}. Rebuild it, or copy it again.")


def targets_of(pieces: Iterable[Piece]) -> str:
    versions = sorted(
        (each for piece in pieces for each in piece.versions), key=lambda each: each.architecture
    )
    return ", ".join(dict.fromkeys(version.target for version in versions))


def no_ptx_error(origin: str, pieces: Iterable[Piece]) -> NoPtxError:
    pieces = list(pieces)
    lacking = [piece for piece in pieces if not piece.has_ptx]
    targets = targets_of(lacking)
    subject = origin if len(lacking) == len(pieces) else f"a part linked into {origin}"
    return NoPtxError(
        f"{subject} holds no PTX, only NVIDIA's own code for {targets}, and pobi runs PTX. Rebuild it with "
        "`nvcc -arch=sm_80` (not -cubin), or add `-gencode arch=compute_80,code=compute_80` to its options. "
        "A cubin also keeps its PTX when it is built with `-lineinfo` and without `-suppress-debug-info`. "
        f"{LIFTING_HINT}"
    )
