"""What a module shows to the outside. A runtime needs this to load it, and none of its code."""

from dataclasses import dataclass

from pobi.ir.types import Space

Dim3 = tuple[int, int, int]


@dataclass(frozen=True)
class Parameter:
    """A kernel parameter's place in the param space."""

    offset: int
    size: int
    align: int
    type_name: str = ""  # as declared, such as "u64" or "f32"; empty for an aggregate


@dataclass(frozen=True)
class KernelInterface:
    name: str
    parameters: tuple[Parameter, ...] = ()
    max_threads: int | None = None  # a block may have no more threads than this
    required_block: Dim3 | None = None

    @property
    def parameter_size(self) -> int:
        return max((parameter.offset + parameter.size for parameter in self.parameters), default=0)


@dataclass(frozen=True)
class Relocation:
    """Bytes of an initialiser that hold a variable's generic address plus `addend`.

    The field is `size` bytes of that address, starting from its byte `first_byte`: PTX can spread
    an address over the elements of a byte array.
    """

    offset: int
    variable: str
    addend: int = 0
    size: int = 8
    first_byte: int = 0


@dataclass(frozen=True)
class ModuleVariable:
    """A global or constant variable. Bytes past `initializer` are zero; `place` is `Variable.place`."""

    name: str
    space: Space
    size: int
    align: int
    place: int
    initializer: bytes = b""
    relocations: tuple[Relocation, ...] = ()
    managed: bool = False


@dataclass(frozen=True)
class ModuleIndex:
    kernels: tuple[KernelInterface, ...]
    variables: tuple[ModuleVariable, ...]
    constant_bank_size: int
    ptx_version: tuple[int, int]
    architecture: int  # 80 for sm_80
