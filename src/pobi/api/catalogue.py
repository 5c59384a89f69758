"""All the libraries that pobi provides."""

from . import placeholders
from .math_table import math_libraries
from .table import Api, core_libraries


def libraries() -> list[Api]:
    """Every version of every API."""
    math = [api for library in math_libraries() for api in library.versions]
    return [*core_libraries(), *math, *placeholders.libraries()]
