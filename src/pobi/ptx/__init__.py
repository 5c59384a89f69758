"""The PTX front end: text in, a module's index and each kernel's IR out. See docs/ptx.md."""

from pobi.ptx.locations import Location, SourcePosition
from pobi.ptx.module import PtxModule

__all__ = ["Location", "PtxModule", "SourcePosition"]
