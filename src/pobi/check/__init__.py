"""Says whether a program will run on pobi, without running it. See docs/check.md."""

from pobi.check.report import Kind, Problem, Report
from pobi.check.survey import Settings, check

__all__ = ["Kind", "Problem", "Report", "Settings", "check"]
