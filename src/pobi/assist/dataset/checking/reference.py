"""The original kernel's inputs and results, on several sets of data."""

import copy
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pobi.assist.dataset.compiling import CAPABILITY
from pobi.assist.dataset.launches import Array, Launch, address_of, holding
from pobi.capture.compare import ROUNDING_HINT, compare_memory
from pobi.capture.elements import Layout, Segment, kernel_layout, numbers_in
from pobi.capture.memory import Bytes, Region
from pobi.capture.verify.candidate import services_of
from pobi.capture.verify.cases import Case, CaseMaker
from pobi.capture.verify.runner import Outcome, Runner
from pobi.decompiler.usage import Usage
from pobi.errors import PobiError
from pobi.ir.interface import ModuleVariable
from pobi.port.mlx.arguments import ELEMENTS
from pobi.ptx import PtxModule

MEMORY = 4 << 30
SECONDS = 120  # for one run

_DRAWS = 3  # sets of data for each launch
_LEAST_CASES = 2
_LARGEST_KEPT = 64 << 10  # of an array of floats whose recorded data stays in a record
_MOST_KEPT = 1 << 20  # of a launch's recorded data, as it is stored
_ARITHMETIC = re.compile(r"\b(?:add|sub|mul|fma|div)\.\S*f(?:16|32|64)")
_TYPE_NAMES = {element: name for name, element in ELEMENTS.items() if element.is_float}


class Reference:
    def __init__(
        self, ptx: str, module: PtxModule, symbol: str, launches: Sequence[Launch], seed: int
    ) -> None:
        """Raises PobiError unless the original runs clean under the sanitizer, and changes something."""
        self.symbol, self._code, self._seed = symbol, ptx.encode() + b"\0", seed
        program = module.translate(symbol)
        self.interface, self.services = program.interface, services_of(program)
        self._usage = Usage(program)
        self._computes_floats = bool(_ARITHMETIC.search(ptx))
        self._arrays = {bytes.fromhex(each.parameters): each.arrays for each in launches}
        self._random = np.random.default_rng(seed)
        used = [each for each in module.index.variables if ptx.count(each.name) > 1]
        self.launches = [self._shrunk(self._with_variables(each, used)) for each in launches]
        self.has_variables = any(array.variable for each in self.launches for array in each.arrays)
        self.cases: list[Case] = []
        self.outcomes: list[Outcome] = []
        with self._runner() as runner:
            for number, launch in enumerate(self.launches, 1):
                self._run(runner, launch, f"launch {number}")
        if sum(map(_changes_something, self.cases, self.outcomes)) < _LEAST_CASES:
            raise PobiError(f"the original changes memory on fewer than {_LEAST_CASES} sets of data")

    def difference(self, results: Sequence[Sequence[Bytes]]) -> str:
        """The first one, given what was left in each case."""
        found = map(self.difference_in, self.cases, self.outcomes, results)
        return next(filter(None, found), "")

    def difference_in(self, case: Case, expected: Outcome, got: Sequence[Bytes]) -> str:
        layout, is_new = self._layout(case), case.has_new_floats
        found = compare_memory(case.regions, expected.contents, got, layout, None, is_new).difference
        return found and f"on {case.title}, {found.removesuffix(ROUNDING_HINT)}"

    def with_other_scalars(self) -> "Reference":
        """A copy that also has other arguments, so that code which assumes the launch's own fails."""
        wider = copy.copy(self)
        wider.cases, wider.outcomes = list(self.cases), list(self.outcomes)
        for case, outcome in self._made_up(CaseMaker.scalar_cases):
            wider.cases.append(case)
            wider.outcomes.append(outcome)
        return wider

    def harder_cases(self) -> Iterator[tuple[Case, Outcome]]:
        """Those of `pobi verify --finite`."""
        return self._made_up(lambda maker: [*maker.data_cases(finite=True), *maker.scalar_cases()])

    def _made_up(self, make: Callable[[CaseMaker], Iterable[Case]]) -> Iterator[tuple[Case, Outcome]]:
        """Only cases on which the original runs clean."""
        with self._runner() as runner:
            for launch in self.launches:
                for case in make(self._maker(launch.case("", self._random))):
                    outcome = runner.run(case, 2 + 10 * max(each.seconds for each in self.outcomes))
                    if not outcome.fault and not outcome.race:
                        yield case, outcome

    def _runner(self) -> Runner:
        return Runner(self._code, self.symbol, CAPABILITY, MEMORY, True)

    def _layout(self, case: Case) -> Layout:
        """Where a launch says that an array holds floats, that counts for more than what the code shows."""
        layout = kernel_layout(self._usage, case.parameters, case.regions)
        for array in self._arrays.get(case.parameters, ()):
            element, segments = ELEMENTS[array.type], layout.get(array.address, [])
            if element.is_float and len(segments) == 1:
                old = segments[0]
                is_rounded = old.is_rounded or (old.is_written and self._computes_floats)
                segments[0] = Segment(
                    old.start, old.name, element, old.is_written, is_rounded, is_read=old.is_read
                )
        return layout

    def _maker(self, case: Case) -> CaseMaker:
        return CaseMaker(case, self._usage, self._layout(case), self._seed)

    def _run(self, runner: Runner, launch: Launch, title: str) -> None:
        """Data from stated ranges must suit the kernel. What is made up after a recording need not."""
        draws = range(1 if launch.is_recorded else _DRAWS)
        cases = [launch.case(f"{title} with data {draw + 1}", self._random) for draw in draws]
        made_up = self._maker(cases[0]).data_cases(finite=True) if launch.is_recorded else ()
        wanted = len(self.cases) + _DRAWS
        for place, case in enumerate(itertools.chain(cases, made_up)):
            outcome = runner.run(case, SECONDS)
            if not outcome.fault and not outcome.race:
                self.cases.append(case)
                self.outcomes.append(outcome)
            elif place < len(cases):
                raise PobiError(f"the original does not run clean: {outcome.fault or outcome.race}")
            if len(self.cases) == wanted:
                return

    def _with_variables(self, launch: Launch, used: Sequence[ModuleVariable]) -> Launch:
        """Without those that are only read and hold their initialisers, since any port has its own."""
        written = {each.variable.name for each in self._usage.targets if each.variable and each.is_written}
        recorded = {array.variable: array for array in launch.arrays}
        arrays = [array for array in launch.arrays if not array.variable]
        for place, variable in enumerate(used, len(launch.arrays)):
            initial = variable.initializer.ljust(variable.size, b"\0")
            array = recorded.get(variable.name) or holding(address_of(place), initial, variable.name)
            if variable.name in written or array.draw(self._random).tobytes() != initial:
                arrays.append(array)
        return replace(launch, arrays=tuple(arrays))

    def _shrunk(self, launch: Launch) -> Launch:
        if not launch.is_recorded:
            return launch
        case = launch.case("", np.random.default_rng(0))
        layout = self._layout(case)
        arrays = [_as_range(*pair, layout) for pair in zip(launch.arrays, case.regions, strict=True)]
        if sum(len(array.data) for array in arrays) > _MOST_KEPT:
            raise PobiError(f"its launch has over {_MOST_KEPT >> 20} MiB of data. Record a smaller problem")
        return replace(launch, arrays=tuple(arrays))


def _as_range(array: Array, region: Region, layout: Layout) -> Array:
    """A large array of floats is kept only as the range of its numbers."""
    segments = layout.get(region.base, [])
    element, *others = {each.element for each in segments} or [None]
    is_plain = not others and not any(each.is_mixed for each in segments)
    if len(array.data) <= _LARGEST_KEPT or not is_plain or element not in _TYPE_NAMES:
        return array
    numbers = numbers_in(region.data, element)
    finite = numbers[np.isfinite(numbers)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
    return Array(array.address, _TYPE_NAMES[element], len(numbers), low, high, variable=array.variable)


def _changes_something(case: Case, outcome: Outcome) -> bool:
    """Or else a kernel that does nothing would pass."""
    pairs = zip(case.regions, outcome.contents, strict=True)
    return any(not np.array_equal(region.data, after) for region, after in pairs)
