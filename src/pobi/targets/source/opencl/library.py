"""The definitions that a kernel's source starts with. Each is printed only if the kernel uses it."""

from importlib import resources
from string import Template

from pobi.ir.types import INT_OF_WIDTH, Type

_INTEGER_NAMES = {8: "char", 16: "short", 32: "int", 64: "long"}
_OTHER_NAMES = {Type.PRED: "bool", Type.F32: "float", Type.F64: "double"}
_SECTION = "\n//: "


def type_name(type: Type, signed: bool = False) -> str:
    """The half types are held as their bits."""
    return _OTHER_NAMES.get(type) or "u" * (not signed) + _INTEGER_NAMES[type.bits]


def _read_templates() -> dict[str, Template]:
    text = resources.files(__package__).joinpath("library.cl").read_text()
    sections = (section.split("\n", 1) for section in text.split(_SECTION)[1:])
    return {name: Template(body.strip()) for name, body in sections}


_TEMPLATES = _read_templates()


class Library:
    def __init__(self) -> None:
        self._definitions: dict[str, str] = {}

    def use(self, template: str, type: Type | None = None, **words: str) -> str:
        """Define a section of `library.cl` for this type and these words, and give its name."""
        name = "_".join(["pobi", template, *words.values(), *([type.label] if type else [])])
        if name not in self._definitions:
            if type is not None:
                bits = INT_OF_WIDTH[type.bits]
                words |= {"T": type_name(type), "U": type_name(bits), "S": type_name(bits, signed=True)}
                words["BITS"] = str(type.bits)
            self._definitions[name] = _TEMPLATES[template].substitute(words, NAME=name)
        return name

    def definitions(self) -> list[str]:
        return list(self._definitions.values())
