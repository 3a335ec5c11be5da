"""The driver: the one place that sequences the stages of a run."""

import io
import os
import time
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.evidence.judge import Judge
from kd_engine.evidence.refinement import Refinement
from kd_engine.evidence.structure import typed_structure
from kd_engine.files.loading import load
from kd_engine.notation.equation import Equation
from kd_engine.results.record import Change, Record
from kd_engine.results.result import Finding, Result
from kd_engine.results.snapshots import Generation, Snapshot
from kd_engine.results.summaries import Reporter
from kd_engine.runtime import atomic_step, check_seconds
from kd_engine.saving import archive
from kd_engine.saving.checkpoint import Checkpoint
from kd_engine.saving.state import RunState
from kd_engine.selection.front import Front
from kd_engine.selection.search import EquationSearch
from kd_engine.surrogate.device import check_device
from kd_engine.surrogate.training import Training
from kd_engine.terms.columns import Columns
from kd_engine.terms.equations import Translator
from kd_engine.terms.lattice import Lattice
from kd_engine.terms.prior import Prior
from kd_engine.terms.regression import Regression
from kd_engine.terms.sampling import Sampling

_EARLY_LOOKS = (50, 150)  # Updates. A rough surrogate often has the right terms already.
_QUICK_LOOK_POLISHES = 6
_QUICK_LOOK_EXPERIMENTS = 3


class DLGA:
    """One run on one dataset: train the surrogate, evolve equations, let the samples judge them.

    All state lives here, so a generator may be dropped at any yield and a new one carries on.
    Drive a run from one thread at a time.
    """

    _refinement: Refinement | None = None
    _checkpoint: Checkpoint | None = None
    _catching_up = False

    def __init__(self, dataset: Any, config: DLGAConfig | None = None) -> None:
        if not isinstance(config, DLGAConfig | None):
            raise ValueError(f"Expected a DLGAConfig, not {config!r:.80}. Use DLGAConfig(...).")
        self._state = RunState(load(dataset), (config or DLGAConfig()).replace())
        check_device(self.check())

    @classmethod
    def load(cls, file: archive.File) -> "DLGA":
        """Open a saved run, which goes on exactly as it would have."""
        with archive.reading(file) as tree, atomic_step():
            search = cls(*RunState.inputs(tree))
            search._state.restore(tree)
            if tree["searches"]:
                search._begin_search()
            for one, state in zip(search._state.searches, tree["searches"], strict=True):
                one.restore(state)
        search._catching_up = True
        return search

    def save(self, file: archive.File) -> None:
        """Write the whole run to a path or a binary file. Safe at any yield, from any thread."""
        with atomic_step():
            tree = self._state.tree()
        archive.write(file, tree)

    def checkpoint(self, path: str | os.PathLike[str], seconds: float = 60) -> None:
        """Save to `path` now, then at that interval while running, and whenever a run stops."""
        self._checkpoint = Checkpoint(
            path, check_seconds("seconds", seconds), self._state, self.save
        )

    @property
    def dataset(self) -> PDEDataset:
        return self._state.dataset

    @property
    def config(self) -> DLGAConfig:
        return self._state.config

    @property
    def library(self) -> list[str]:
        """The tokens in use, in their plainest spelling."""
        return [self.dataset.names.spell(token) for token in self._state.library.tokens]

    @property
    def generation(self) -> int:
        """The number of generations run so far."""
        return len(self._state.generations)

    @property
    def refined(self) -> bool:
        """Whether `result` is ready, with no more work."""
        return bool(self._state.findings)

    @property
    def record(self) -> Record:
        state, learning = self._state, self._state.learning
        history = tuple(state.generations), tuple(state.changes)
        return Record(learning.losses, learning.kept_update, *history)

    def steps(self, generations: int = 40, time_limit: float | None = None) -> Iterator[Snapshot]:
        """Run `generations` more generations and refine, yielding after every short step.

        After `time_limit` seconds it stops where it is, and another call can carry on.
        """
        limit = check_seconds("time_limit", time_limit)
        return self._steps(self._goal(generations), limit, refine=True)

    def generations(
        self, generations: int = 40, time_limit: float | None = None
    ) -> Iterator[Generation]:
        """Run `generations` more generations, training first if need be, and yield after each."""
        limit = check_seconds("time_limit", time_limit)
        steps = self._steps(self._goal(generations), limit, refine=False)
        return (step for step in steps if isinstance(step, Generation))

    def check(self, **changes: Any) -> DLGAConfig:
        """The settings that `update` would give, or its error. Safe to call from any thread."""
        config = self.config.replace(**changes)
        if locked := [s.name for s in self.config.differences(config) if not s.resume_safe]:
            raise ValueError(
                f"A started run cannot change {', '.join(locked)}, since its work so far depends "
                "on it. Start over: restart(...), or Reset, keeps the surrogate where it can."
            )
        self._priors(config)
        typed_structure(self._state.library, config)
        return config

    def update(self, **changes: Any) -> None:
        """Change resume-safe settings. They act on the next generation and the next result."""
        config, state = self.check(**changes), self._state
        if not (changed := self.config.differences(config)):
            return
        self._finish_sampling()
        with atomic_step():
            call = 1 + (state.changes[-1].call if state.changes else 0)
            for name in (setting.name for setting in changed):
                values = getattr(config, name), getattr(state.config, name)
                state.changes.append(Change(self.generation, name, *values, call))
            state.config, state.findings, self._refinement = config, (), None
            state.reached = "", 0  # What follows is new work, which a loaded run must yield too.
            for search, prior in zip(state.searches, self._priors(config), strict=False):
                if search.front.prior != prior:
                    search.front.adopt(prior)

    def restart(self, config: DLGAConfig | None = None, **changes: Any) -> "DLGA":
        """A new run, which takes over this one's training unless a surrogate setting differs."""
        fresh = DLGA(self.dataset, (config or self.config).replace(**changes))
        if all(setting.group != "surrogate" for setting in self.config.differences(fresh.config)):
            fresh._state.learning.take_over(self._state.learning)
        return fresh

    def cut_short(self) -> "DLGA":
        """A new run that makes do with the training so far, or else with one round of it."""
        hurried = self.restart()
        hurried._state.learning.hurried = True
        return hurried

    def result(self) -> Result:
        """The answer as things stand, refined first if need be. The run can go on afterwards."""
        self._require_generation()
        for _ in self.steps(0):
            pass
        state, learning = self._state, self._state.learning
        outliers = sum(training.samples.outliers for training in learning.trainings)
        return Result(
            state.findings, outliers, self.config, self.record, self.dataset, learning.fitted()
        )

    def judge(self, equation: str | Equation) -> Finding:
        """Fit and judge an equation such as "u_t = u*u_x + u_xx", beside the search's own."""
        self._require_generation()
        self._finish_sampling()
        refinement = Refinement(self._judge, self._state.searches, self.check(answer=equation))
        while not refinement.done:
            with atomic_step():
                refinement.step()
        with atomic_step():
            return self._findings(refinement)[refinement.typed_index]

    def __repr__(self) -> str:
        return f"DLGA({self.dataset.name!r}: {self.record})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy holds the saved run, and none of the caches."""
        self.save(stream := io.BytesIO())
        return type(self).load, (stream,)

    def _goal(self, generations: int) -> int:
        if not isinstance(generations, Integral) or generations < 0:
            raise ValueError(f"generations={generations!r}: give a whole number, 0 or more.")
        return self.generation + generations

    def _require_generation(self) -> None:
        if not self.generation:
            raise ValueError("There is no result before the first generation. Run generations().")

    def _steps(self, last: int, time_limit: float, *, refine: bool) -> Iterator[Snapshot]:
        deadline = time.monotonic() + time_limit
        try:
            while True:
                with atomic_step():
                    if not (snapshot := self._step(last, refine=refine)):
                        return
                    if self._is_repeat(snapshot):
                        continue
                if self._checkpoint:
                    self._checkpoint.stepped()
                yield snapshot
                if time.monotonic() > deadline:
                    return
        finally:
            if self._checkpoint:
                self._checkpoint.flush()

    def _step(self, last: int, *, refine: bool) -> Snapshot | None:
        state = self._state
        if self.generation >= last and self.refined:
            return None
        if not state.learning.trainings:
            return Snapshot("screening", *state.learning.screen(), ())
        if training := state.learning.current:
            return self._train(training)
        if not state.searches or not self._sampling.done:
            return self._sample()
        if self.generation < last:
            return self._evolve(last)
        return self._refine() if refine and self.generation else None

    def _is_repeat(self, snapshot: Snapshot) -> bool:
        """Whether a loaded run is still refilling caches, in steps that it has yielded before."""
        phase, done = self._state.reached
        self._catching_up &= (snapshot.phase == phase and snapshot.done <= done) or (
            snapshot.phase == "sampling" and self.generation > 0
        )
        if not self._catching_up:
            self._state.reached = snapshot.phase, snapshot.done
        return self._catching_up

    def _train(self, training: Training) -> Snapshot:
        state, trainings = self._state, self._state.learning.trainings
        before = sum(t.update for t in trainings)
        state.learning.train()
        done, planned = sum(t.update for t in trainings), sum(t.planned_updates for t in trainings)
        due = training.between_rounds or any(before < look <= done for look in _EARLY_LOOKS)
        if due and state.learning.current and self.config.polish:
            state.provisional = self._quick_look(state.learning.started)
        return Snapshot("training", done, planned, state.provisional)

    def _quick_look(self, trainings: Sequence[Training]) -> tuple[Equation, ...]:
        """Equations from a coarse lattice and polishing alone, which leave the run untouched."""
        sampling = Sampling(self._state.library, trainings[:_QUICK_LOOK_EXPERIMENTS], quick=True)
        while not sampling.done:
            sampling.step()
        fronts = self._fronts(sampling.lattices)
        for front in fronts * _QUICK_LOOK_POLISHES:
            front.polish(2)
        reporter = Reporter(Translator(self.dataset.names, sampling.lattices[0].units))
        return tuple(reporter.refit(f, fit) for f in fronts if (fit := f.recommended()))

    def _begin_search(self) -> None:
        state = self._state
        self._sampling = Sampling(state.library, state.learning.trainings)
        self._judge = Judge(state.library, state.learning.trainings, self._sampling.lattices)
        self._reporter = Reporter(self._judge.translator)
        fronts = self._fronts(self._sampling.lattices)
        state.searches = [EquationSearch(front, state.rng) for front in fronts]

    def _sample(self) -> Snapshot:
        if self._state.searches:
            self._sampling.step()
        else:
            self._begin_search()
        sampling = self._sampling
        return Snapshot("sampling", sampling.taken, sampling.total, self._state.provisional)

    def _finish_sampling(self) -> None:
        while self._state.searches and not self._sampling.done:
            with atomic_step():
                self._sampling.step()

    def _evolve(self, last: int) -> Generation:
        state = self._state
        state.findings, self._refinement = (), None
        for search in state.searches:
            search.evolve(self.config, self.generation)
        generation = self._reporter.generation(
            state.searches, self.config, self.generation + 1, last
        )
        state.generations.append(generation)
        return generation

    def _refine(self) -> Snapshot:
        state = self._state
        refinement = self._refinement or Refinement(self._judge, state.searches, self.config)
        self._refinement = None  # So that a step that fails is started again.
        refinement.step()
        equations = state.generations[-1].equations
        if refinement.done:
            state.findings = self._findings(refinement)
            equations = tuple(finding.equation for finding in state.findings)
        self._refinement = refinement
        return Snapshot("refinement", refinement.stage, refinement.stages, equations)

    def _findings(self, refinement: Refinement) -> tuple[Finding, ...]:
        pairs = zip(self._state.searches, refinement.rulings, strict=True)
        return tuple(self._reporter.finding(*pair, self.config) for pair in pairs)

    def _priors(self, config: DLGAConfig) -> list[Prior]:
        library = self._state.library
        return [Prior.of(library, config, lefts[0]) for lefts in library.targets]

    def _fronts(self, lattices: Sequence[Lattice]) -> list[Front]:
        library, config = self._state.library, self.config
        columns = Columns(library.factors, lattices, weak=config.weak_form)
        regression = Regression(library, columns, config.solver)
        return [
            Front(regression, lefts, prior, varying=config.mode == "adaptive")
            for lefts, prior in zip(library.targets, self._priors(config), strict=True)
        ]
