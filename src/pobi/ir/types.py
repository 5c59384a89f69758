"""The IR's value types, address spaces and the other closed sets that attributes draw on."""

from enum import Enum, StrEnum

WARP_SIZE = 32


class Type(Enum):
    """A scalar type. Integers have no sign: operations say how they read them."""

    PRED = ("pred", 1, False)
    I8 = ("i8", 8, False)
    I16 = ("i16", 16, False)
    I32 = ("i32", 32, False)
    I64 = ("i64", 64, False)
    F16 = ("f16", 16, True)
    BF16 = ("bf16", 16, True)
    F32 = ("f32", 32, True)
    F64 = ("f64", 64, True)

    def __init__(self, label: str, bits: int, is_float: bool) -> None:
        self.label = label
        self.bits = bits
        self.is_float = is_float
        self.is_int = not is_float and bits > 1
        self.size = (bits + 7) // 8
        self.all_ones = (1 << bits) - 1

    # Types key many hot dictionaries, and Enum's own hash is written in Python.
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return self.label

    def signed(self, bits: int) -> int:
        """Read the low bits of an integer as a two's complement value of this type."""
        bits &= self.all_ones
        return bits - (1 << self.bits) if bits >> (self.bits - 1) else bits


INT_OF_WIDTH = {8: Type.I8, 16: Type.I16, 32: Type.I32, 64: Type.I64}


class Space(StrEnum):
    """An address space. Global and generic addresses are 64-bit; the rest are 32-bit offsets."""

    GENERIC = "generic"
    GLOBAL = "global"
    SHARED = "shared"
    LOCAL = "local"
    CONSTANT = "constant"
    PARAM = "param"  # the kernel's parameters, read-only

    @property
    def address_type(self) -> Type:
        return Type.I64 if self in (Space.GENERIC, Space.GLOBAL) else Type.I32


class Rounding(StrEnum):
    NEAREST = "nearest"  # ties to even
    ZERO = "zero"
    DOWN = "down"
    UP = "up"


class Ordering(StrEnum):
    """How an access is ordered with other threads' accesses. PTX's `volatile` is RELAXED."""

    WEAK = "weak"
    RELAXED = "relaxed"
    ACQUIRE = "acquire"
    RELEASE = "release"
    ACQ_REL = "acq_rel"
    SEQ_CST = "seq_cst"


class Scope(StrEnum):
    BLOCK = "block"
    DEVICE = "device"
    SYSTEM = "system"


class Combine(StrEnum):
    """How an atomic operation or a warp reduction combines the old value with the new."""

    ADD = "add"  # integers, or floats rounded to nearest
    AND = "and"
    OR = "or"
    XOR = "xor"
    SMIN = "smin"
    SMAX = "smax"
    UMIN = "umin"
    UMAX = "umax"
    EXCHANGE = "exchange"
    INC = "inc"  # old >= new ? 0 : old + 1
    DEC = "dec"  # old == 0 or old > new ? new : old - 1


# The 32-bit value that changes nothing in a reduction, where it is not zero.
REDUCTION_IDENTITIES = {Combine.AND: -1, Combine.UMIN: -1, Combine.SMIN: 2**31 - 1, Combine.SMAX: -(2**31)}


class Special(StrEnum):
    """A 32-bit value that a thread can ask about itself. It does not change while the thread runs."""

    THREAD_X = "thread_x"
    THREAD_Y = "thread_y"
    THREAD_Z = "thread_z"
    BLOCK_X = "block_x"
    BLOCK_Y = "block_y"
    BLOCK_Z = "block_z"
    BLOCK_DIM_X = "block_dim_x"
    BLOCK_DIM_Y = "block_dim_y"
    BLOCK_DIM_Z = "block_dim_z"
    GRID_DIM_X = "grid_dim_x"
    GRID_DIM_Y = "grid_dim_y"
    GRID_DIM_Z = "grid_dim_z"
    THREAD = "thread"  # the linear index within the block
    LANE = "lane"
    WARP = "warp"  # within the block
    PROCESSOR = "processor"  # PTX's %smid
    PROCESSOR_COUNT = "processor_count"
    DYNAMIC_SHARED_SIZE = "dynamic_shared_size"
    LOCAL_SIZE = "local_size"  # bytes of local memory that the thread has, its call stack included
    GRID_ID_LOW = "grid_id_low"  # a number that no other launch has
    GRID_ID_HIGH = "grid_id_high"
    GRID_WORKSPACE_LOW = "grid_workspace_low"  # the address of a cooperative launch's barrier, or else zero
    GRID_WORKSPACE_HIGH = "grid_workspace_high"


class Service(StrEnum):
    """Work that a thread asks of the runtime. Pointers are generic."""

    PRINTF = "printf"  # (format, packed arguments) -> number of arguments read
    ASSERT = "assert"  # (message, file, line, function, block x, y, z, thread x, y, z); only prints
    MALLOC = "malloc"  # (size) -> pointer, or null
    FREE = "free"  # (pointer)
    SANITIZE = "sanitize"  # (site, up to four more): see `sanitizer/sites.py`


class Fault(StrEnum):
    """Why a kernel stopped. The order is that of `KernelStatus` in `native/core/kernel_abi.h`."""

    TRAP = "trap"
    ASSERT = "assert"
    BAD_CALL = "bad_call"  # an indirect call to something that is no matching function
    STACK_OVERFLOW = "stack_overflow"
    DEADLOCK = "deadlock"  # threads wait for each other at different barriers or warp operations
    OUTSIDE_SURFACE = "outside_surface"
