"""The judging of a run as it stands, cut into short steps."""

import time
from collections.abc import Iterator, Sequence

from kd_engine.config import DLGAConfig
from kd_engine.evidence.judge import Judge, Ruling
from kd_engine.evidence.structure import typed_structure
from kd_engine.selection.search import EquationSearch

_STEP_SECONDS = 0.03  # It sets where the yields fall, and changes no result.


class Refinement:
    """It changes nothing in the searches, and holds only until they or the settings change."""

    def __init__(
        self, judge: Judge, searches: Sequence[EquationSearch], config: DLGAConfig
    ) -> None:
        self.rulings: list[Ruling] = []
        self.stage, self.stages = 0, 1 + 2 * len(searches)
        self.typed_index = 0
        self._work: Iterator[None] | None = self._refine(judge, searches, config)

    @property
    def done(self) -> bool:
        return self._work is None

    def step(self) -> None:
        deadline = time.monotonic() + _STEP_SECONDS
        for _ in self._work or ():
            if time.monotonic() > deadline:
                return
        self._work = None

    def _refine(
        self, judge: Judge, searches: Sequence[EquationSearch], config: DLGAConfig
    ) -> Iterator[None]:
        typed = typed_structure(judge.library, config)
        yield from judge.convene()
        self.stage += 1
        for index, search in enumerate(searches):
            structure = judge.structure(search.answer(config))
            contest = yield from judge.contest(search.front)
            self.stage += 1
            if typed and typed.left.field == structure.left.field:
                structure, self.typed_index = typed, index
            elif config.refine and config.pick == "front":
                structure = contest.ranking()[0].structure
            self.rulings.append((yield from judge.rule(contest, structure)))
            self.stage += 1
