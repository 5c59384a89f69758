"""One kernel's machine code, with the routines that it may call. It is decoded on demand."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from pobi.errors import UnsupportedError
from pobi.sass import ampere
from pobi.sass.cubin import Cubin, Relocation, Symbol
from pobi.sass.encoding import Table, UnknownEncodingError, decode
from pobi.sass.instruction import SIZE, Address, Instruction, Operand
from pobi.sass.text import CALL_TARGET, HIGH_WORD, LOW_WORD, Text

TABLES: dict[int, Table] = dict.fromkeys((80, 86, 87, 89), ampere.TABLE)

_LARGEST_STACK = 512 << 10


class LiftingError(UnsupportedError):
    def __init__(self, kernel: str, offset: int, place: str, subject: str, reason: str) -> None:
        super().__init__(f"kernel {kernel}, {place}: {subject}: {reason}. Rebuild it with PTX.")
        self.offset, self.subject, self.reason = offset, subject, reason


class MachineKernel:
    def __init__(self, file: Cubin, text: Text, name: str) -> None:
        self.name, self.text, self._file, self._table = name, text, file, TABLES[file.architecture]
        self._symbol = symbol = file.kernels[name]
        self._decoded: dict[int, Instruction] = {}
        self._contents, self._relocations = cache(file.contents), cache(self._read_relocations)
        self.signature = file.signature(name)
        self.literals = file.contents(file.find_section(f".nv.constant2.{name}"))
        shared = file.find_section(f".nv.shared.{name}")
        self.shared_size = file.section(shared).size if shared else 0
        self.own_routines = {each.offset: each for each in text.functions_in[symbol.section] if each.offset}
        self.routines = self.own_routines | text.functions
        self._starts = [0, *sorted(self.routines)]
        # With recursion or pointers to functions, the file cannot say how much stack is needed.
        stated = file.stack_size(symbol)
        self.is_stack_bounded = stated <= _LARGEST_STACK
        frames = map(file.frame_size, [symbol, *self.own_routines.values()])
        self.stack_size = min(max(stated * self.is_stack_bounded, *frames), _LARGEST_STACK)

    def at(self, address: int) -> Instruction:
        if address not in self._decoded:
            section, base = self.text.place_of(address, self._symbol)
            instruction = self._decode(address)
            if relocation := self._relocations(section).get(address - base):
                self._relocate(instruction, relocation)
            self._decoded[address] = instruction
        return self._decoded[address]

    def extent(self, address: int) -> range:
        """Of the routine that holds the address, or of the kernel's own code."""
        section, base = self.text.place_of(address, self._symbol)
        after = max(bisect_right(self._starts, address), 1)
        end = min([base + len(self._contents(section)), *self._starts[after : after + 1]])
        return range(self._starts[after - 1], end, SIZE)

    def branch_targets(self, address: int) -> list[int]:
        base = self.text.place_of(address, self._symbol).base
        owner = self._file.signature(self.routines[base].name) if base in self.routines else self.signature
        if address - base not in owner.branch_targets:
            raise self.error(address, "BRX", "the file does not say where this jump may lead")
        return [base + offset for offset in owner.branch_targets[address - base]]

    def listing(self) -> Iterator[str]:
        for offset in range(0, len(self._contents(self._symbol.section)) - SIZE + 1, SIZE):
            if offset in self.routines:
                yield f"{self.routines[offset].name}:"
            try:
                text = str(self.at(offset))
            except LiftingError as error:
                text = f"unknown ({error.subject}): {self._word(offset):032x}"
            yield f"  {offset:04x}  {text}"

    def error(self, address: int, subject: str, reason: str) -> LiftingError:
        base = self.text.place_of(address, self._symbol).base
        owner = f"{self.routines[base].name}'s" if base in self.routines else "its"
        place = f"offset {address - base:#x} of {owner} sm_{self._file.architecture} code"
        return LiftingError(self.name, address - base, place, subject, reason)

    def _decode(self, address: int) -> Instruction:
        try:
            return decode(self._table, self._word(address), address)
        except UnknownEncodingError as error:
            raise self.error(address, str(error), "pobi does not know this encoding") from None

    def _word(self, address: int) -> int:
        section, base = self.text.place_of(address, self._symbol)
        code, offset = self._contents(section), address - base
        if offset % SIZE or not 0 <= offset <= len(code) - SIZE:
            raise self.error(address, "a jump", "there is no instruction there")
        return int.from_bytes(code[offset : offset + SIZE], "little")

    def _read_relocations(self, section: int) -> dict[int, Relocation]:
        return {each.offset - each.offset % SIZE: each for each in self._file.relocations(section)}

    def _relocate(self, instruction: Instruction, relocation: Relocation) -> None:
        """A function's address becomes a number. Variables and the driver's functions stay names."""
        role = "target" if relocation.kind == CALL_TARGET else "b"
        old = instruction.operands[role].value if role in instruction.operands else None
        is_expected = instruction.name == ("CALL.ABS" if relocation.kind == CALL_TARGET else "MOV")
        if (
            relocation.kind not in (LOW_WORD, HIGH_WORD, CALL_TARGET)
            or not is_expected
            or not isinstance(old, int)
        ):
            subject = f"a relocation of kind {relocation.kind} in {instruction.name}"
            raise self.error(instruction.offset, subject, "pobi does not know what it means")
        addend, is_high = (
            old if relocation.addend is None else relocation.addend,
            relocation.kind == HIGH_WORD,
        )
        start = self._function_address(relocation.symbol)
        if start is None:
            instruction.operands[role] = Operand(Address(relocation.symbol.name, addend, is_high))
            return
        instruction.operands[role] = Operand(0 if is_high else start + addend)
        if relocation.kind == CALL_TARGET:
            instruction.name = "CALL"

    def _function_address(self, symbol: Symbol) -> int | None:
        if not symbol.is_function:
            return None
        return symbol.offset if symbol.section == self._symbol.section else self.text.address_of(symbol)
