"""The banks of constants: the launch, parameters, literals, the user's constants and addresses."""

from bisect import bisect_right
from functools import cached_property

from pobi.ir.types import Space
from pobi.sass.instruction import Constant
from pobi.sass.lifting import system_calls
from pobi.sass.lifting.emitter import Emitter, NotLiftedError
from pobi.sass.lifting.memory import SHARED, STACK
from pobi.sass.machine_kernel import MachineKernel
from pobi.sass.variables import ADDRESS_BANK, USER_BANK, Variables

_LAUNCH_BANK, _LITERAL_BANK = 0, 2
_SHAPE = ("%ntid.x", "%ntid.y", "%ntid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z")
_LAUNCH_WORDS = {4 * place: name for place, name in enumerate(_SHAPE)}
_LAUNCH_WORDS |= {0x2C: "%dynamic_smem_size", 0x108: "%nsmid"}
_LAUNCH_WORDS |= {0x88 + 4 * number: f"%envreg{number}" for number in range(32)}
_SHARED_WINDOW, _LOCAL_WINDOW, _STACK_TOP, _GRID_NUMBER, _CACHE_POLICY = 0x18, 0x20, 0x28, 0x30, 0x118
_PARAMETER_WINDOW, _CONSTANT_WINDOW = 0x40, 0x50  # like the first two, the generic address of a space's start
_MOST_CHOICES = 4096  # words, in a bank of literals that is indexed at run time


class Banks:
    def __init__(self, code: Emitter, kernel: MachineKernel, variables: Variables) -> None:
        self._code, self._kernel, self._variables = code, kernel, variables
        self.used: dict[str, None] = {}  # the variables, by name
        named = {name for name, _ in variables.addresses.values()}
        self.system_calls = dict.fromkeys(name for name in system_calls.PARAMETERS if name in named)

    def word(self, bank: int, offset: int) -> str:
        return self.read(bank, offset, "b32", None)

    def read(self, bank: int, offset: int, type: str, index: str | None) -> str:
        """`index` is a register that is added to the offset. The result is widened to 32 bits."""
        if bank == USER_BANK:
            return self._user_constant(offset, type, index)
        if bank == _LAUNCH_BANK and index is not None:
            return self._indexed_parameter(offset, type, index)
        if index is not None:
            return self._indexed(bank, offset, type, index)
        if bank == _LAUNCH_BANK and offset >= self._kernel.signature.parameter_start:
            return self._parameter(offset - self._kernel.signature.parameter_start, type)
        return self._narrowed(self._fixed_word(bank, offset & ~3), offset & 3, type)

    def _narrowed(self, word: str, byte: int, type: str) -> str:
        if byte and type == "b32":
            raise NotLiftedError("a constant that is not aligned")
        return word if type == "b32" else self._code.op(f"bfe.{type[0]}32", word, 8 * byte, int(type[1:]))

    def _fixed_word(self, bank: int, offset: int) -> str:
        code, literals = self._code, self._kernel.literals
        if bank == _LITERAL_BANK and 0 <= offset <= len(literals) - 4:
            return code.literal(int.from_bytes(literals[offset : offset + 4], "little"))
        if bank == ADDRESS_BANK and offset & ~7 in self._variables.addresses:
            return code.split(self.address(*self._variables.addresses[offset & ~7]))[offset >> 2 & 1]
        if bank == _LAUNCH_BANK and offset in _LAUNCH_WORDS:
            return code.op("mov.u32", _LAUNCH_WORDS[offset])
        if bank == _LAUNCH_BANK and offset == _STACK_TOP:
            return code.op("add.s32", STACK, self._kernel.stack_size)
        if bank == _LAUNCH_BANK and (pair := self._launch_pair(offset & ~7)):
            return code.split(pair)[offset >> 2 & 1]
        raise NotLiftedError(f"the constant c[{bank}][{offset:#x}]")

    def _launch_pair(self, offset: int) -> str:
        code, signature = self._code, self._kernel.signature
        if offset == _SHARED_WINDOW:
            return code.op64("cvta.shared.u64", code.op64("cvt.u64.u32", SHARED))
        if offset == _LOCAL_WINDOW:
            return code.op64("cvta.local.u64", code.op64("mov.u64", 0))
        if offset == _PARAMETER_WINDOW and signature.parameters:
            first = code.op64("cvta.param.u64", code.op64("mov.u64", "parameter0"))
            return code.op64("sub.s64", first, signature.parameter_start + signature.parameters[0][0])
        if offset == _CONSTANT_WINDOW and (variable := self._variables.constant_near(0)):
            return code.op64("sub.s64", code.op64("cvta.const.u64", self._use(variable.name)), variable.place)
        if offset == _GRID_NUMBER:
            return code.op64("mov.u64", "%gridid")
        return code.op64("mov.u64", 0) if offset == _CACHE_POLICY else ""

    def holds_handle(self, place: Constant) -> bool:
        """The driver's own slots, for texture references, do not."""
        signature = self._kernel.signature
        start = place.offset - signature.parameter_start
        is_parameter = any(first <= start <= first + size - 8 for first, size in signature.parameters)
        return place.bank == USER_BANK or (place.bank == _LAUNCH_BANK and is_parameter)

    def address(self, name: str, addend: int) -> str:
        code = self._code
        if name in system_calls.ADDRESSES:
            self.system_calls[name] = None
            return code.op64("mov.u64", system_calls.ADDRESSES[name])
        if name in self._variables.function_addresses:
            return code.op64("mov.u64", self._variables.function_addresses[name] + addend)
        if name not in self._variables.by_name:
            raise NotLiftedError(f"the address of {name}, which the module does not define")
        space = "global" if self._variables.by_name[name].space is Space.GLOBAL else "const"
        return code.op64("add.s64", code.op64(f"cvta.{space}.u64", self._use(name)), addend)

    def _use(self, name: str) -> str:
        self.used[name] = None
        return self._variables.label(name)

    def _indexed(self, bank: int, offset: int, type: str, index: str) -> str:
        """A choice among all that it could be. These tables of jumps and calls mostly fold away."""
        code = self._code
        offsets = (
            self._system_call_words if bank == ADDRESS_BANK else range(0, len(self._kernel.literals) - 3, 4)
        )
        if bank not in (_LITERAL_BANK, ADDRESS_BANK) or type != "b32" or len(offsets) > _MOST_CHOICES:
            raise NotLiftedError(f"an indexed read of bank {bank}")
        place, result = code.op("add.s32", index, offset), code.literal(0)
        for each in offsets:
            result = code.op(
                "selp.b32", self._fixed_word(bank, each), result, code.test("setp.eq.s32", place, each)
            )
        return result

    @cached_property
    def _system_call_words(self) -> list[int]:
        return [
            offset
            for offset, (name, _) in self._variables.addresses.items()
            if name in system_calls.ADDRESSES
        ]

    def _user_constant(self, offset: int, type: str, index: str | None) -> str:
        variable = self._variables.constant_near(offset)
        if variable is None:
            raise NotLiftedError("a constant of a module that has none")
        base = self._code.op("mov.u32", self._use(variable.name))
        return self._load("const", type, base, index, offset - variable.place)

    def _indexed_parameter(self, offset: int, type: str, index: str) -> str:
        signature = self._kernel.signature
        starts = [signature.parameter_start + start for start, _ in signature.parameters]
        if not starts:
            raise NotLiftedError("an indexed read of the launch's constants")
        number = max(bisect_right(starts, offset) - 1, 0)
        base = self._code.op("mov.u32", f"parameter{number}")
        return self._load("param", type, base, index, offset - starts[number])

    def _load(self, space: str, type: str, base: str, index: str | None, offset: int) -> str:
        code, result = self._code, self._code.temporary()
        if index is None:
            return code.op(f"ld.{space}.{type}", f"[{base}+{offset}]")
        code.effect(f"ld.{space}.{type} {result}, [{code.op('add.s32', base, index)}+{offset}]")
        return result

    def _parameter(self, offset: int, type: str) -> str:
        """A word may hold several small parameters, and padding."""
        code, end, result = self._code, offset + int(type[1:]) // 8, ""
        for number, (start, size) in enumerate(self._kernel.signature.parameters):
            first, last = max(start, offset), min(start + size, end)
            if (first, last) == (offset, end):
                return code.op(f"ld.param.{type}", f"[parameter{number}+{first - start}]")
            is_whole = last - first == size == 2
            for byte in range(first, last, 1 + is_whole):
                part = code.op(f"ld.param.u{16 if is_whole else 8}", f"[parameter{number}+{byte - start}]")
                part = code.op("shl.b32", part, 8 * (byte - offset))
                result = code.op("or.b32", result, part) if result else part
        return self._narrowed(result or code.literal(0), 0, type)
