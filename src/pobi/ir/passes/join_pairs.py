"""Finds the 64-bit arithmetic that machine code does on pairs of words, so that analyses can see through it.

A *pair* is `zext(low) | zext(high) << 32`. Each is replaced by a 64-bit operation on the pairs that its words
were made from, back through carries, shifts, products, choices, loads and block parameters:

    sum = zext(a) + zext(b)                              wide(a, a') + wide(b, b')
    pair(trunc(sum), a' + b' + carry(sum))

Every rule is an identity, whichever words it takes for partners. A wrong guess only leaves a pair in place.
"""

from collections.abc import Iterator

from pobi.ir.builder import Builder
from pobi.ir.cfg import Dominators, incoming_edges
from pobi.ir.nodes import Block, Const, Function, Instr, Value, Variable
from pobi.ir.ops import Op
from pobi.ir.passes.word_forms import (
    Sum,
    carry_source,
    constant,
    high_source,
    low_source,
    made_by,
    pair_of,
    scaled,
    sum_of,
    wide_test,
)
from pobi.ir.types import Space, Type

_DEEPEST = 60
_WORD = 1 << 32
_EXTENSIONS = {Op.LSHR: Op.ZEXT, Op.ASHR: Op.SEXT}


def run(function: Function) -> bool:
    """It expects `simplify` to have run, and leaves work for it."""
    return _Joiner(function).run()


class _Joiner:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._blocks = Dominators(function.entry).preorder
        self._incoming = incoming_edges(function)
        self._places: dict[Value, tuple[int, int]] = {}  # the block's number, and the instruction's or -1
        for number, block in enumerate(self._blocks):
            self._places |= dict.fromkeys(block.params, (number, -1))
            self._places |= {
                result: (number, at) for at, instr in enumerate(block.instrs) for result in instr.results
            }
        self._added: dict[tuple[int, int], Builder] = {}  # what is to follow each place
        self._joined: dict[tuple[Value, Value], Value] = {}
        self._words: dict[Value, tuple[Value, Value]] = {}  # the other way
        self._replacements: dict[Value, Value] = {}
        self._wide_loads: dict[Instr, Instr] = {}
        self._unfinished: list[tuple[Block, int, int]] = []  # new parameters, by the positions of their words
        self._depth = 0

    def run(self) -> bool:
        instrs = [instr for block in self._blocks for instr in block.instrs]
        for instr in instrs:
            if words := pair_of(instr):
                self._replacements[instr.result] = self._wide(*words)
            elif instr.op is Op.OR and instr.result.type is Type.PRED:
                self._join_test(instr)
        self._pass_arguments()
        for store in (each for each in instrs if each.op is Op.STORE):
            self._join_stored(store)
        self._insert()
        return bool(self._replacements)

    def _join_test(self, instr: Instr) -> None:
        if found := wide_test(instr):
            op, left, right = found
            operands = self._wide(*left), self._wide(*right)
            self._replacements[instr.result] = self._after(instr.result).op(op, *operands)

    def _join_stored(self, store: Instr) -> None:
        """Only words that are known to be halves of something: two floats stay two."""
        words = store.args[1:]
        if len(words) % 2 == 0 and words[0].type is Type.I32:
            pairs = list(zip(words[::2], words[1::2], strict=True))
            wides = [self._joined.get(each) or _split_from(*each) for each in pairs]
            if all(wides) and not all(isinstance(each, Const) for each in words):
                store.args[1:] = filter(None, wides)

    def _pass_arguments(self) -> None:
        for block, low, high in self._unfinished:  # which grows meanwhile
            for _, edge in self._incoming[block]:
                edge.args.append(self._wide(edge.args[low], edge.args[high]))

    def _insert(self) -> None:
        for number, block in enumerate(self._blocks):
            instrs = []
            for at, instr in enumerate([None, *block.instrs], -1):
                instrs += [self._wide_loads.get(instr, instr)] if instr else []
                instrs += self._added[number, at].block.instrs if (number, at) in self._added else []
            block.instrs = instrs
        self._function.replace(self._replacements)

    def _after(self, *values: Value) -> Builder:
        """Writes just after the last of them, which all the others dominate."""
        place = max((self._places[each] for each in values if each in self._places), default=(0, -1))
        builder = self._added.setdefault(place, Builder(self._function, Block()))
        builder.line = max((each.instr.line for each in values if each.instr), default=0)
        return builder

    def _wide(self, low: Value, high: Value) -> Value:
        if (low, high) not in self._joined:
            self._depth += 1
            found = self._recover(low, high) if self._depth < _DEEPEST else None
            self._depth -= 1
            wide = self._joined[low, high] = found or _plain_pair(self._after(low, high), low, high)
            self._words.setdefault(wide, (low, high))
        return self._joined[low, high]

    def _recover(self, low: Value, high: Value) -> Value | None:
        if isinstance(low, Const) and isinstance(high, Const):
            return Const(Type.I64, low.bits | high.bits << 32)
        rules = (self._split, self._extended, self._shifted, self._summed, self._multiplied, self._chosen)
        for rule in (*rules, self._loaded, self._passed):
            if found := rule(low, high):
                return found
        return None

    def _split(self, low: Value, high: Value) -> Value | None:
        return _split_from(low, high)

    def _extended(self, low: Value, high: Value) -> Value | None:
        """Perhaps shifted left too, as an index is."""
        builder = self._after(low, high)
        if constant(high) == 0:
            return builder.op(Op.ZEXT, low, to=Type.I64)
        shift = made_by(high, Op.LSHR, Op.ASHR)
        count = constant(shift.args[1]) if shift else None
        if shift is None or count is None:
            return None
        if shift.op is Op.ASHR and shift.args[0] is low and count >= 31:
            return builder.op(Op.SEXT, low, to=Type.I64)
        if 0 < count < 32 and scaled(low, shift.args[0]) == 1 << (32 - count):
            return builder.op(
                Op.SHL, builder.op(_EXTENSIONS[shift.op], shift.args[0], to=Type.I64), 32 - count
            )
        return None

    def _shifted(self, low: Value, high: Value) -> Value | None:
        """One word is from the whole shift, and the other is the same shift of one word."""
        left = made_by(high_source(high), Op.SHL)
        if left and (words := self._words_of(left.args[0])):
            count, own = constant(left.args[1]), made_by(low, Op.SHL)
            is_same = own and own.args[0] == words[0] and _same_count(own.args[1], left.args[1])
            if is_same or (count is not None and count < 32 and scaled(low, words[0]) == 1 << count):
                return left.result
        right, own = made_by(low_source(low), Op.LSHR, Op.ASHR), made_by(high, Op.LSHR, Op.ASHR)
        if right and own and own.op is right.op and (words := self._words_of(right.args[0])):
            return (
                right.result if own.args[0] == words[1] and _same_count(own.args[1], right.args[1]) else None
            )
        return None

    def _words_of(self, wide: Value) -> tuple[Value, Value] | None:
        if extension := made_by(wide, Op.ZEXT):
            return extension.args[0], Const(Type.I32, 0)
        return pair_of(wide.instr) if wide.instr else None

    def _summed(self, low: Value, high: Value) -> Value | None:
        total = low_source(low)
        lows = sum_of(total) if total else None
        highs = sum_of(high)
        if total is None or lows is None or highs is None or not lows.is_of_words():
            return None
        carries = [
            term for term, sign in highs.terms if sign == 1 and (carry_source(term) or (None,))[0] is total
        ]
        found = sorted(carry_source(each)[1] for each in carries)  # type: ignore[index]
        if not found or found != list(range(1, len(found) + 1)) or lows.largest() // _WORD != len(found):
            return None
        partners = [each for each in highs.terms if each[0] not in carries]
        terms = list(self._partnered(lows, partners))
        builder = self._after(low, high)
        terms += [
            (builder.op(Op.SHL, builder.op(Op.ZEXT, term, to=Type.I64), 32), sign) for term, sign in partners
        ]
        return _total(builder, terms, lows.constant + highs.constant * _WORD)

    def _partnered(self, lows: Sum, partners: list[tuple[Value, int]]) -> Iterator[tuple[Value, int]]:
        """Removes the partners that it uses. Machine code has high words in the order of the low."""
        for place, (term, sign) in enumerate(lows.terms):
            alike = [each for each in partners if each[1] == sign]
            later = [each for each, other in lows.terms[place + 1 :] if other == sign]
            known = [each for each in alike if self._belong(term, each[0])]
            free = [each for each in alike if not any(self._belong(other, each[0]) for other in later)]
            chosen = next(iter(known or free), None)
            if chosen:
                partners.remove(chosen)
            yield self._wide(term, chosen[0] if chosen else Const(Type.I32, 0)), sign

    def _belong(self, low: Value, high: Value) -> bool:
        """A quick guess."""
        if (low, high) in self._joined or _split_from(low, high) or _adjacent_constants(low, high):
            return True
        shift, source = made_by(high, Op.LSHR, Op.ASHR), low_source(low)
        if shift and (shift.args[0] is low or scaled(low, shift.args[0])):
            return True
        if low.instr is None or high.instr is None:
            return low.instr is high.instr and self._places.get(low) == self._places.get(high)
        highs = sum_of(high)
        has_carry = highs and any((carry_source(term) or (None,))[0] is source for term, _ in highs.terms)
        return low.instr is high.instr or bool(source and has_carry) or bool(self._shifted(low, high))

    def _multiplied(self, low: Value, high: Value) -> Value | None:
        """The product of the low words, perhaps with an addend, and the cross products above it."""
        total, highs = low_source(low), sum_of(high, across_lines=True)
        if total is None or highs is None:
            return None
        rest = [each for each in highs.terms if each[1] != 1 or high_source(each[0]) is not total]
        if len(rest) != len(highs.terms) - 1:
            return None
        addition = made_by(total, Op.ADD)
        product = made_by(addition.args[0] if addition else total, Op.MUL)
        terms = [(total, 1)]
        if product and (factors := [_unextended(each) for each in product.args]) and all(factors):
            a, b = filter(None, factors)
            a_high, b_high = _take_cofactor(rest, b), _take_cofactor(rest, a)
            wides = self._wide(a, a_high), self._wide(b, b_high)
            terms = [
                (self._after(low, high).op(Op.MUL, *wides), 1),
                *[(each, 1) for each in (addition.args[1:] if addition else ())],
            ]
        builder = self._after(low, high)
        terms += [
            (builder.op(Op.SHL, builder.op(Op.ZEXT, term, to=Type.I64), 32), sign) for term, sign in rest
        ]
        return _total(builder, terms, highs.constant * _WORD)

    def _chosen(self, low: Value, high: Value) -> Value | None:
        first, second = made_by(low, Op.SELECT), made_by(high, Op.SELECT)
        if not first or not second or first.args[0] is not second.args[0]:
            return None
        choices = [self._wide(*words) for words in zip(first.args[1:], second.args[1:], strict=True)]
        return self._after(low, high).op(Op.SELECT, first.args[0], *choices)

    def _loaded(self, low: Value, high: Value) -> Value | None:
        load = made_by(low, Op.LOAD)
        if load and _adjacent_constants(low, high):
            return self._after(low, high).emit(Op.LOAD, load.args, [Type.I64], load.attrs).result
        if load is None or high.instr is not load:
            return None
        place = load.results.index(low)
        if place % 2 or load.results.index(high) != place + 1:
            return None
        if load not in self._wide_loads:
            wide = Instr(Op.LOAD, load.args, load.attrs, line=load.line)
            wide.results = [Value(Type.I64, wide) for _ in load.results[::2]]
            self._wide_loads[load] = wide
            for result, *words in zip(wide.results, load.results[::2], load.results[1::2], strict=True):
                self._replace_words(result, *words)
        return self._wide_loads[load].results[place // 2]

    def _passed(self, low: Value, high: Value) -> Value | None:
        place = self._places.get(low)
        if place is None or place[1] >= 0 or self._places.get(high) != place or low is high:
            return None
        block = self._blocks[place[0]]
        self._unfinished.append((block, block.params.index(low), block.params.index(high)))
        wide = block.add_param(Type.I64)
        self._replace_words(wide, low, high)
        return wide

    def _replace_words(self, wide: Value, low: Value, high: Value) -> None:
        """So that they need not be kept beside it. They go first, as what is added may use them."""
        builder = Builder(self._function, Block())
        words = builder.resize(wide, Type.I32), builder.resize(builder.op(Op.LSHR, wide, 32), Type.I32)
        self._after(low).block.instrs[:0] = builder.block.instrs
        for old, new in zip((low, high), words, strict=True):
            self._replacements.setdefault(old, new)


def _split_from(low: Value, high: Value) -> Value | None:
    source = low_source(low)
    return source if source is not None and high_source(high) is source else None


def _plain_pair(builder: Builder, low: Value, high: Value) -> Value:
    shifted = builder.op(Op.SHL, builder.op(Op.ZEXT, high, to=Type.I64), 32)
    return builder.op(Op.OR, builder.op(Op.ZEXT, low, to=Type.I64), shifted)


def _same_count(narrow: Value, wide: Value) -> bool:
    extension = made_by(wide, Op.ZEXT)
    return (
        extension.args[0] is narrow
        if extension
        else constant(wide) is not None and constant(wide) == constant(narrow)
    )


def _adjacent_constants(low: Value, high: Value) -> bool:
    """Whether they are read from one aligned place among the parameters."""
    first, second = made_by(low, Op.LOAD), made_by(high, Op.LOAD)
    if not first or not second or first.attrs != second.attrs or len(first.results + second.results) > 2:
        return False
    (variable, offset), following = _place(first.args[0]), _place(second.args[0])
    is_aligned = offset is not None and offset % 8 == 0 and (variable is None or variable.align >= 8)
    return first.attrs.space is Space.PARAM and is_aligned and following == (variable, (offset or 0) + 4)


def _place(address: Value) -> tuple[Variable | None, int | None]:
    """A fixed address, as an offset from a variable or from the start of its space."""
    addition = made_by(address, Op.ADD)
    base, offset = (addition.args[0], constant(addition.args[1])) if addition else (address, 0)
    if start := made_by(base, Op.ADDRESS):
        return start.attrs.variable, offset
    return None, constant(address)


def _unextended(wide: Value) -> Value | None:
    if (number := constant(wide)) is not None:
        return Const(Type.I32, number) if number < _WORD else None
    extension = made_by(wide, Op.ZEXT)
    return extension.args[0] if extension and extension.args[0].type is Type.I32 else None


def _take_cofactor(terms: list[tuple[Value, int]], factor: Value) -> Value:
    """Removes a product with this factor from the terms, and gives its other one; or else zero."""
    for term, sign in terms:
        product = made_by(term, Op.MUL)
        if sign == 1 and product and factor in product.args:
            terms.remove((term, sign))
            return product.args[1 - product.args.index(factor)]
    return Const(Type.I32, 0)


def _total(builder: Builder, terms: list[tuple[Value, int]], number: int) -> Value:
    """Scalars go last, and the first term is a base, as in the addresses that compilers write."""
    total: Value = Const(Type.I64, 0)
    for term, sign in sorted(terms, key=lambda each: -each[1]):
        total = builder.op(Op.ADD if sign == 1 else Op.SUB, total, term)
    return builder.op(Op.ADD, total, Const(Type.I64, number))
