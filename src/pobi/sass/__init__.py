"""The front end for NVIDIA's machine code. Nothing uses it unless the user asks: see docs/sass.md."""

from pobi.sass.module import SassModule
from pobi.sass.versions import can_lift, open_machine_code

__all__ = ["SassModule", "can_lift", "open_machine_code"]
