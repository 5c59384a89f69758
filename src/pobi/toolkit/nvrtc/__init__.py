"""NVRTC, as the compile worker runs it for libnvrtc. See docs/nvrtc.md."""

from pobi.toolkit.nvrtc.service import answer_request

__all__ = ["answer_request"]
