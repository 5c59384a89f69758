"""Lets the host reach static variables, by editing the device's LLVM IR.

clang sees no host code that uses them, so it would fold their first values and drop what kernels store.
NVRTC keeps them, and outside namespaces under their plain names.
"""

import re

_STATIC = re.compile(
    r"(?m)^@(?P<name>[\w$]+) = internal (?P<space>addrspace\([14]\)) (?P<rest>(?P<kind>global|constant) .*)"
)
_OUTSIDE_NAMESPACES = re.compile(r"_ZL\d+(\w+)")
_ZERO = re.compile(r" (?:zeroinitializer|null|0|0\.0+e\+00), ")
_ANCHORED = re.compile(r"(?m)^@__pobi_name_\d+ = .*?@([\w$]+)")
_STRING_OR_NAME = re.compile(r'c"[^"]*"|@([\w$.]+)')


def expose(ir: str, relocatable: bool) -> str:
    anchored = set(_ANCHORED.findall(ir))
    exposed = []

    def rewrite(variable: re.Match[str]) -> str:
        name = variable["name"]
        # The IR does not tell `const` from `__constant__`. Tables with values are left to the optimiser.
        may_change = variable["kind"] == "global" or _ZERO.search(variable["rest"])
        if name not in anchored and not (may_change and _OUTSIDE_NAMESPACES.fullmatch(name)):
            return variable[0]
        exposed.append(name)
        # Another program of the same link may have a static of the same name.
        linkage = "internal" if relocatable else "dso_local"
        return f"@{name} = {linkage} {variable['space']} externally_initialized {variable['rest']}"

    ir = _STATIC.sub(rewrite, ir)
    return _with_plain_names(ir, exposed) if exposed else ir


def _with_plain_names(ir: str, names: list[str]) -> str:
    taken = set(_STRING_OR_NAME.findall(ir))
    matches = filter(None, map(_OUTSIDE_NAMESPACES.fullmatch, names))
    plain = {f"@{match[0]}": f"@{match[1]}" for match in matches if match[1] not in taken}
    return _STRING_OR_NAME.sub(lambda word: plain.get(word[0], word[0]), ir)
