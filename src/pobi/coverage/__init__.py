"""Writes docs/coverage.md from the API tables and the PTX front end: python -m pobi.coverage"""

from pobi.coverage import calls, instructions

_INTRODUCTION = """# Coverage

What pobi has and lacks, by name. [`pobi check`](check.md) gives the same answer for one program.

This page is generated: `python -m pobi.coverage > docs/coverage.md`."""


def page() -> str:
    return "\n\n".join([_INTRODUCTION, *calls.blocks(), *instructions.blocks()]) + "\n"
