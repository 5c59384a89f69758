"""Matrix operations, as calls to one helper function for each form.

A kernel can hold hundreds of them, so a call site is kept to a few scalar instructions. Operands and
results stay in *slots* of memory, and the call only says which: see `slots.py`.
"""
