"""Expands PTX instructions into the IR's operations, with one module for each family.

A rule, registered with `@lowers`, takes the modifiers that it understands from its `Form`. Any
that are left over are an error, so none is ever ignored. Rules raise errors with no location:
`function.py` adds the line and the opcode.
"""
