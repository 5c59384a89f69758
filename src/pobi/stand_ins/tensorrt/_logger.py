"""Loggers, through which TensorRT reports most errors."""

import sys

from ._enums import Enumeration
from ._objects import Scoped


class Severity(Enumeration):
    INTERNAL_ERROR = 0
    ERROR = 1
    WARNING = 2
    INFO = 3
    VERBOSE = 4


class ILogger(Scoped):
    INTERNAL_ERROR = Severity.INTERNAL_ERROR
    ERROR = Severity.ERROR
    WARNING = Severity.WARNING
    INFO = Severity.INFO
    VERBOSE = Severity.VERBOSE

    def log(self, severity: Severity, msg: str) -> None:
        raise NotImplementedError("A subclass of ILogger must define log(severity, msg).")

    Severity = Severity


class Logger(ILogger):
    def __init__(self, min_severity: Severity = Severity.WARNING) -> None:
        self.min_severity = min_severity

    def log(self, severity: Severity, msg: str) -> None:
        if severity <= self.min_severity:
            letter = "FEWIV"[severity]
            print(f"[TRT] [{letter}] {msg}", file=sys.stderr)


def checked(logger: ILogger) -> ILogger:
    if not isinstance(logger, ILogger):
        raise TypeError(f"A tensorrt.Logger or ILogger is needed, and this is a {type(logger).__name__}.")
    return logger


def log_error(logger: ILogger, call: str, reason: object) -> None:
    logger.log(Severity.ERROR, f"{call}: {reason}")
