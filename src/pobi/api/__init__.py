"""The tables of the C APIs, and what the native build generates from them.

The build runs this package on its own, before pobi is installed. So it uses only the standard library, and
its imports are relative.
"""
