"""The search with a model: it revises its tree of ideas, writes the best one, and learns the result."""

from functools import cache, cached_property

from pobi.assist.dialogue import Dialogue, RejectedError, UnsolvedError, brief
from pobi.assist.tuning import ideas, questions, timing
from pobi.assist.tuning.contest import Contest, place_of
from pobi.assist.tuning.record import Idea, IdeaState, Measurement
from pobi.assist.tuning.remarks import remarks_on

_LAST_RESORT = "Make whichever change you think will gain the most."


class Exploration:
    def __init__(self, contest: Contest, dialogue: Dialogue, is_cpu: bool) -> None:
        self._contest, self._dialogue, self._is_cpu = contest, dialogue, is_cpu
        self._search = contest.search
        self._remarks = cache(self._find_remarks)

    def run(self, most_ideas: int) -> None:
        """Until that many have been tried, counting those of earlier runs."""
        search = self._search
        while (tried := sum(idea.state == IdeaState.TRIED for idea in search.ideas)) < most_ideas:
            if search.plans <= tried or ideas.next_idea(search.ideas) is None:
                self._plan()
            idea = ideas.next_idea(search.ideas)
            assert idea is not None
            self._try(idea)

    @cached_property
    def _profile(self) -> str:
        return questions.describe_profile(self._contest.target, self._search, self._is_cpu)

    def _plan(self) -> None:
        search = self._search
        written = [search.measurements[idea.best] for idea in search.ideas if idea.best is not None]
        fastest = max(
            (each for each in written if each.estimate > 1), key=lambda each: each.estimate, default=None
        )
        question = questions.ask_for_plan(search, self._profile, self._describe(fastest))
        try:
            search.ideas = self._dialogue.solve(
                f"{search.title}, plan {search.plans + 1}",
                question,
                lambda text: ideas.edited(search.ideas, text),
            )
        except UnsolvedError:
            # A model that cannot plan may still write a kernel.
            if ideas.next_idea(search.ideas) is None:
                search.ideas.append(Idea(0, _LAST_RESORT, 0.0))
        search.plans += 1
        self._contest.save()

    def _try(self, idea: Idea) -> None:
        search = self._search
        number = next(number for number, each in enumerate(search.ideas, 1) if each is idea)
        place = ideas.starting_point(search.ideas, idea)
        start = None if place is None else search.measurements[place]
        self._dialogue.tell(f"{search.title}: idea {number}: {brief(idea.text)}")
        question = questions.ask_for_code(number, idea.text, self._profile, self._describe(start))
        to_beat = start.estimate if start else 1.0
        try:
            self._dialogue.solve(
                f"{search.title}, idea {number}", question, lambda text: self._check(text, idea, to_beat)
            )
        except UnsolvedError as error:
            idea.outcome = f"It failed: {error}"
        if idea.best is not None:
            idea.outcome = (
                f"It ran at {search.measurements[idea.best].estimate:.2f} times the original's speed."
            )
        idea.state = IdeaState.TRIED
        self._contest.save()

    def _check(self, answer: str, idea: Idea, to_beat: float) -> None:
        contest, measurements = self._contest, self._search.measurements
        found = contest.measure(contest.rewriter.version_of(answer))
        if found.estimate >= max(timing.LEAST_GAIN, to_beat):
            contest.examine(found)
        if found.failure:
            raise RejectedError(found.failure)
        if idea.best is None or found.estimate > measurements[idea.best].estimate:
            idea.best = place_of(found, self._search)
            contest.save()
        if found.estimate < to_beat * timing.LEAST_GAIN:
            speeds = (
                f"{found.estimate:.2f} times the original's speed, against {to_beat:.2f} before your change"
            )
            remarks = questions.describe_remarks(self._remarks(found.source))
            raise RejectedError("\n".join([f"It is no faster: it ran at {speeds}.", *remarks]))

    def _describe(self, measurement: Measurement | None) -> str:
        source = measurement.source if measurement else self._contest.rewriter.original_source
        return questions.describe_code(source, self._remarks(source))

    def _find_remarks(self, source: str) -> list[str]:
        try:
            version = self._contest.rewriter.version_of(source)
        except RejectedError:
            return []
        return remarks_on(version, self._contest.target.reference.capability, self._is_cpu)
