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

# For one variable in each state space, and for the whole of the constant bank or a kernel's parameters.
VARIABLE_BYTES = {
    "global": 1 << 40,
    "const": 1 << 24,
    "shared": 1 << 24,
    "local": 1 << 24,
    "param": 1 << 16,
    "reg": 64,
}
