"""Builds a port with the target's compiler, runs it beside the original on pobi, and compares."""

from pobi.port.verify.original import Trial
from pobi.port.verify.trial import verify_port

__all__ = ["Trial", "verify_port"]
