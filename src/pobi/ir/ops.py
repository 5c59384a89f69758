"""The table of operations: operand types, attributes, effects and meaning.

A signature reads `operands -> results`. Each word is a type (`i32`), or one of:

    I  an integer type      F  a float type       B  an integer type or pred     T  any type
    J  a second integer     G  a second float     U  any second type
    A  the address type of the instruction's `space`
    *  any number of values of any types; `T+` is one or more values of the one type T

A letter stands for the same type wherever it appears in a signature. No operation has undefined
results, except where its meaning says so. A NaN result may be any NaN.
"""

from enum import Enum, auto


class Effect(Enum):
    PURE = auto()  # a function of its operands and the thread: may be moved, merged or dropped
    READ = auto()  # reads state that changes; may be dropped if unused and weakly ordered
    WRITE = auto()  # changes state
    CONVERGENT = auto()  # involves other threads, so it stays under the control flow it was written in
    TERMINATOR = auto()


def _row(
    signature: str, meaning: str, attrs: str = "", effect: Effect = Effect.PURE
) -> tuple[str, str, str, Effect]:
    return signature, meaning, attrs, effect


_ROUNDED = "rounding ftz"
_ACCESS = "space ordering scope"


class Op(Enum):
    """An operation. `attrs` names the fields of `Attrs` that it reads.

    `ftz` replaces subnormal f32 and f16 operands and results by zeros of the same sign.
    """

    # Integers
    ADD = _row("I I -> I", "Wrapping sum.")
    SUB = _row("I I -> I", "Wrapping difference.")
    MUL = _row("I I -> I", "Low half of the product.")
    SMUL_HIGH = _row("I I -> I", "High half of the signed product.")
    UMUL_HIGH = _row("I I -> I", "High half of the unsigned product.")
    SDIV = _row("I I -> I", "Signed quotient towards zero. x / 0 is -1; the overflowing case wraps.")
    UDIV = _row("I I -> I", "Unsigned quotient. x / 0 is all ones.")
    SREM = _row("I I -> I", "Signed remainder with the dividend's sign. x % 0 is x.")
    UREM = _row("I I -> I", "Unsigned remainder. x % 0 is x.")
    SMIN = _row("I I -> I", "Signed minimum.")
    SMAX = _row("I I -> I", "Signed maximum.")
    UMIN = _row("I I -> I", "Unsigned minimum.")
    UMAX = _row("I I -> I", "Unsigned maximum.")
    AND = _row("B B -> B", "Bitwise and.")
    OR = _row("B B -> B", "Bitwise or.")
    XOR = _row("B B -> B", "Bitwise exclusive or.")
    SHL = _row("I I -> I", "Shift left by an unsigned count. A count of the width or more gives 0.")
    LSHR = _row("I I -> I", "Shift right, filling with 0. A count of the width or more gives 0.")
    ASHR = _row("I I -> I", "Shift right, filling with the sign. Large counts leave only the sign.")
    POPCOUNT = _row("I -> I", "Number of set bits.")
    CLZ = _row("I -> I", "Number of leading zeros; the width for 0.")
    BIT_REVERSE = _row("I -> I", "The bits in reverse order.")
    EQ = _row("I I -> pred", "Equal.")
    NE = _row("I I -> pred", "Not equal.")
    SLT = _row("I I -> pred", "Signed less than.")
    SLE = _row("I I -> pred", "Signed less than or equal.")
    ULT = _row("I I -> pred", "Unsigned less than.")
    ULE = _row("I I -> pred", "Unsigned less than or equal.")
    SELECT = _row("pred T T -> T", "The second operand if the first holds, else the third.")

    # Floats
    FADD = _row("F F -> F", "IEEE sum.", _ROUNDED)
    FSUB = _row("F F -> F", "IEEE difference.", _ROUNDED)
    FMUL = _row("F F -> F", "IEEE product. It is never fused with a sum.", _ROUNDED)
    FDIV = _row("F F -> F", "IEEE quotient.", _ROUNDED)
    FMA = _row("F F F -> F", "a * b + c, rounded once.", _ROUNDED)
    SQRT = _row("F -> F", "IEEE square root.", _ROUNDED)
    FNEG = _row("F -> F", "Flips the sign bit.")
    FABS = _row("F -> F", "Clears the sign bit.")
    FLUSH = _row("F -> F", "Replaces a subnormal by a zero of the same sign.")
    FMIN = _row("F F -> F", "Minimum. A single NaN operand is ignored, and -0 is below +0.", "ftz")
    FMAX = _row("F F -> F", "Maximum. A single NaN operand is ignored, and +0 is above -0.", "ftz")
    FROUND = _row("F -> F", "Rounds to a whole number.", _ROUNDED)
    FEQ = _row("F F -> pred", "Equal, and neither is NaN.", "ftz")
    FLT = _row("F F -> pred", "Less than, and neither is NaN.", "ftz")
    FLE = _row("F F -> pred", "Less than or equal, and neither is NaN.", "ftz")
    UNORDERED = _row("F F -> pred", "Either is NaN.")

    # Approximations, within the error bounds that PTX gives for its `.approx` forms
    EXP2 = _row("f32 -> f32", "Approximate 2 to the power x.", "ftz")
    LOG2 = _row("f32 -> f32", "Approximate base-2 logarithm.", "ftz")
    SIN = _row("f32 -> f32", "Approximate sine.", "ftz")
    COS = _row("f32 -> f32", "Approximate cosine.", "ftz")
    TANH = _row("f32 -> f32", "Approximate hyperbolic tangent.")
    RSQRT = _row("f32 -> f32", "Approximate 1 / sqrt(x).", "ftz")

    # Conversions
    ZEXT = _row("I -> J", "Widens with zeros.")
    SEXT = _row("I -> J", "Widens with the sign. A `small` operand is within `SMALL_LIMIT` of 0.", "small")
    TRUNC = _row("I -> J", "Keeps the low bits.")
    BITCAST = _row("T -> U", "The same bits as another type of the same width.")
    FCONVERT = _row("F -> G", "IEEE conversion to another float type.", _ROUNDED)
    SINT_TO_FLOAT = _row("I -> F", "Converts a signed integer.", "rounding")
    UINT_TO_FLOAT = _row("I -> F", "Converts an unsigned integer.", "rounding")
    FLOAT_TO_SINT = _row("F -> I", "Truncates to a signed integer, saturating. NaN gives 0.")
    FLOAT_TO_UINT = _row("F -> I", "Truncates to an unsigned integer, saturating. NaN gives 0.")

    # Addresses. A global address is also a generic one, so it needs no conversion.
    ADDRESS = _row("-> I", "The address of a variable in its own space.", "variable")
    TO_GENERIC = _row("A -> i64", "The generic form of a shared, local, constant or param address.", "space")
    FROM_GENERIC = _row("i64 -> A", "The inverse of to_generic, for an address in that space.", "space")
    IN_SPACE = _row("i64 -> pred", "Whether a generic address lies in the space.", "space")

    # Memory. Predicates are not stored. Several values lie one after another, as a PTX vector does.
    LOAD = _row(
        "A -> T+", "Reads memory. No launch changes `invariant` memory.", f"{_ACCESS} invariant", Effect.READ
    )
    STORE = _row("A T+ ->", "Writes memory.", _ACCESS, Effect.WRITE)
    ATOMIC = _row(
        "A T -> T", "Combines into memory; gives the old value.", f"{_ACCESS} combine", Effect.WRITE
    )
    COMPARE_SWAP = _row(
        "A I I -> I", "Stores c if memory holds b; gives the old value.", _ACCESS, Effect.WRITE
    )
    FENCE = _row("->", "Orders this thread's accesses.", "ordering scope", Effect.WRITE)
    GET = _row("-> T", "Reads a cell; unspecified before the first set.", "cell", Effect.READ)
    SET = _row("T ->", "Writes a cell.", "cell", Effect.WRITE)

    # A thread allocates local memory by lowering its stack pointer. Calls and returns leave that alone.
    GET_STACK = _row("-> i32", "The lowest local address that is allocated.", "", Effect.READ)
    SET_STACK = _row("i32 ->", "Moves the stack pointer; past the room, a stack overflow.", "", Effect.WRITE)

    # The thread and its surroundings
    SPECIAL = _row("-> i32", "A fact about the thread or the launch.", "special")
    CLOCK = _row("-> i64", "Nanoseconds on a clock that never goes back.", "", Effect.WRITE)
    PAUSE = _row("->", "Lets other threads of the block run, as a polling loop must.", "", Effect.WRITE)
    SERVICE = _row("* -> i64", "Asks the runtime for a service. Operands are i64.", "service", Effect.WRITE)
    CALL = _row("* -> *", "Calls a function of the program.", "callee", Effect.CONVERGENT)

    # Block barriers wait for every thread that has not exited, at whichever barrier it is. `aligned` is
    # the program's promise that they are all at this one.
    BARRIER = _row("->", "Waits for the block and orders its memory.", "aligned", Effect.CONVERGENT)
    BARRIER_COUNT = _row("pred -> i32", "A barrier that counts true operands.", "aligned", Effect.CONVERGENT)

    # A named barrier has a number below 16 and a count of threads, or zero for all. A warp arrives when its
    # live lanes have, and counts as 32 threads. The two operations above use barrier 0.
    NAMED_BARRIER = _row(
        "i32 i32 pred -> i32", "Waits for b threads at barrier a; counts true c.", "", Effect.CONVERGENT
    )
    NAMED_ARRIVE = _row("i32 i32 ->", "Arrives at barrier a, and does not wait.", "", Effect.CONVERGENT)

    # A warp operation's first operand is a mask of member lanes, which includes the caller. It waits
    # until each member has exited or is at an operation of the same kind with the same mask.
    WARP_SYNC = _row("i32 ->", "Waits for the members and orders their memory.", "", Effect.CONVERGENT)
    BALLOT = _row("i32 pred -> i32", "Mask of the members whose operand is true.", "", Effect.CONVERGENT)
    SHUFFLE = _row(
        "i32 i32 i32 -> i32",
        "Operand b of lane c % 32; unspecified if that lane takes no part.",
        "",
        Effect.CONVERGENT,
    )
    MATCH = _row("i32 I -> i32", "Mask of the members with an equal operand.", "", Effect.CONVERGENT)
    REDUCE = _row("i32 i32 -> i32", "Combines the members' operands.", "combine", Effect.CONVERGENT)
    ACTIVE_MASK = _row(
        "-> i32", "Some lanes that are here now, the caller among them.", "", Effect.CONVERGENT
    )

    # All 32 lanes run a matrix operation at the same instruction, or else its effect is undefined.
    # Its values are the registers of fragments: see `fragments.py` and `products.py`.
    MMA = _row(
        "* -> *",
        "A * B + C. In f64, one fma for each k in turn. Other floats are summed in any order, in at"
        " least f32 or else the type of both C and D, and their subnormals may be flushed.",
        "product rounding",
        Effect.CONVERGENT,
    )
    LOAD_MATRIX = _row(
        "A -> T+", "Reads a matrix whose row i is at lane i's address.", "space fragment", Effect.CONVERGENT
    )
    STORE_MATRIX = _row(
        "A T+ ->", "Writes a matrix whose row i is at lane i's address.", "space fragment", Effect.CONVERGENT
    )

    # Terminators. Edges carry the arguments of their target's parameters.
    JUMP = _row("->", "Takes its one edge.", "", Effect.TERMINATOR)
    BRANCH = _row("pred ->", "Takes its first edge if true, else its second.", "", Effect.TERMINATOR)
    SWITCH = _row("I ->", "Takes the edge of the equal case, or else its last.", "cases", Effect.TERMINATOR)
    RETURN = _row("* ->", "Returns from a function that is not a kernel.", "", Effect.TERMINATOR)
    EXIT = _row("->", "Ends the thread.", "", Effect.TERMINATOR)
    TRAP = _row("->", "Ends the launch with an error.", "fault", Effect.TERMINATOR)

    def __init__(self, signature: str, meaning: str, attrs: str, effect: Effect) -> None:
        operands, results = signature.split("->")
        self.operands = tuple(operands.split())
        self.results = tuple(results.split())
        self.meaning = meaning
        self.attrs = tuple(attrs.split())
        self.effect = effect
        self.is_pure = effect is Effect.PURE

    # Operations key many hot dictionaries, and Enum's own hash is written in Python.
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return self.name.lower()


BARRIERS = frozenset({Op.BARRIER, Op.BARRIER_COUNT})
NAMED_BARRIERS = frozenset({Op.NAMED_BARRIER, Op.NAMED_ARRIVE})
BARRIER_NUMBERS = 16
SMALL_LIMIT = 1 << 30
WARP_OPS = frozenset({Op.WARP_SYNC, Op.BALLOT, Op.SHUFFLE, Op.MATCH, Op.REDUCE})
MATRIX_OPS = frozenset({Op.MMA, Op.LOAD_MATRIX, Op.STORE_MATRIX})
WRITES = frozenset({Op.STORE, Op.ATOMIC, Op.COMPARE_SWAP})
MEMORY_ACCESSES = WRITES | {Op.LOAD}
COMMUTATIVE = frozenset(
    {Op.ADD, Op.MUL, Op.SMUL_HIGH, Op.UMUL_HIGH, Op.AND, Op.OR, Op.XOR, Op.EQ, Op.NE}
    | {Op.SMIN, Op.SMAX, Op.UMIN, Op.UMAX}
)
