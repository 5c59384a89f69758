"""Limits on PTX, all well above what compilers emit. docs/ptx.md lists them for users."""

NEWEST_ISA_MAJOR = 9
SOURCE_BYTES = 1 << 30
SCOPE_DEPTH = 256
EXPRESSION_DEPTH = 64
ARRAY_DIMENSIONS = 32
ALIGNMENT = 1 << 20
INITIALIZER_BYTES = 1 << 28
REGISTERS_IN_RANGE = 1 << 24
BRANCH_TARGETS = 1 << 16
MODIFIERS = 32

# These bound what a few characters can make pobi allocate.
INITIALIZER_GAP_BYTES = 1 << 25  # the zeros that short rows imply, in one source
CALL_WORDS = 1 << 20  # the arguments and results of all the calls in one function

# For one variable in each state space, and for the whole of the constant bank or a kernel's parameters.
VARIABLE_BYTES = {
    "global": 1 << 40,
    "const": 1 << 24,
    "shared": 1 << 24,
    "local": 1 << 24,
    "param": 1 << 16,
    "reg": 64,
}
