"""The driver: the one place that sequences the stages of a run."""

import copy
from collections.abc import Iterator
from functools import cached_property
from numbers import Integral
from random import Random
from typing import Any

from kd_engine.config import DLGAConfig
from kd_engine.data.dataset import PDEDataset
from kd_engine.notation.equation import Equation
from kd_engine.results.record import Change, Record
from kd_engine.results.result import Result
from kd_engine.results.snapshots import Generation, Snapshot
from kd_engine.results.summaries import equation_of, finding_of, generation_of
from kd_engine.runtime import atomic_step
from kd_engine.selection.front import Front
from kd_engine.selection.search import EquationSearch
from kd_engine.surrogate.training import Training
from kd_engine.terms.columns import Columns
from kd_engine.terms.lattice import Sampling, coarse_shape, resolving_shape
from kd_engine.terms.library import Library
from kd_engine.terms.regression import Regression
from kd_engine.terms.windows import Coverage, Points, Windows

_QUICK_LOOK_POLISHES = 6


class DLGA:
    """One run on one dataset: train the surrogate, read the tokens off it, evolve equations.

    All state lives here, so a generator may be dropped at any yield and a new one carries on.
    Drive a run from one thread at a time.
    """

    def __init__(self, dataset: PDEDataset, config: DLGAConfig | None = None) -> None:
        if not isinstance(dataset, PDEDataset):
            raise ValueError(
                f"Expected a PDEDataset, not {type(dataset).__name__}. Make one with "
                "PDEDataset.from_arrays or PDEDataset.from_scatter."
            )
        if not isinstance(config, DLGAConfig | None):
            raise ValueError(f"Expected a DLGAConfig, not {config!r:.80}. Use DLGAConfig(...).")
        self._dataset, self._config = dataset, (config or DLGAConfig()).replace()
        if self.config.mode != "constant":
            raise ValueError(
                f"mode={self.config.mode!r} is not available: this version fits constant "
                "coefficients only. Use mode='constant'."
            )
        self._library = Library.of(dataset, self.config)
        self._provisional: tuple[Equation, ...] = ()
        self._sampling: Sampling | None = None
        self._searches: list[EquationSearch] = []
        self._generations: list[Generation] = []
        self._changes: list[Change] = []
        with atomic_step():
            self._training = Training(dataset, self.config, self._library.time_axis)

    @property
    def dataset(self) -> PDEDataset:
        return self._dataset

    @property
    def config(self) -> DLGAConfig:
        return self._config

    @property
    def library(self) -> list[str]:
        """The tokens in use, in their plainest spelling."""
        return [self.dataset.names.spell(token) for token in self._library.tokens]

    @property
    def generation(self) -> int:
        """The number of generations run so far."""
        return len(self._generations)

    @property
    def record(self) -> Record:
        return Record(
            tuple(self._training.losses),
            self._training.kept_update,
            tuple(self._generations),
            tuple(self._changes),
        )

    def steps(self, generations: int = 40) -> Iterator[Snapshot]:
        """Run `generations` more generations, and yield after every short step of every phase."""
        if not isinstance(generations, Integral) or generations < 0:
            raise ValueError(f"generations={generations!r}: give a whole number, 0 or more.")
        return self._steps(self.generation + generations)

    def generations(self, generations: int = 40) -> Iterator[Generation]:
        """Run `generations` more generations, training first if need be, and yield after each."""
        return (step for step in self.steps(generations) if isinstance(step, Generation))

    def update(self, **changes: Any) -> None:
        """Change resume-safe settings. They act from the next generation."""
        config = self.config.replace(**changes)
        changed = list(self.config.differences(config))
        if locked := [setting.name for setting in changed if not setting.resume_safe]:
            raise ValueError(
                f"A run cannot change {', '.join(locked)}, since its work so far depends on it. "
                "Start a new run: restart(...) keeps the trained surrogate where it can."
            )
        self._config = config
        self._changes += [Change(self.generation, s.name, getattr(config, s.name)) for s in changed]

    def restart(self, config: DLGAConfig | None = None, **changes: Any) -> "DLGA":
        """A new run, which takes over this one's training unless a surrogate setting differs."""
        fresh = DLGA(self.dataset, (config or self.config).replace(**changes))
        if all(setting.group != "surrogate" for setting in self.config.differences(fresh.config)):
            fresh._training = copy.deepcopy(self._training)
        return fresh

    def result(self) -> Result:
        """The answer as things stand. The run can go on afterwards."""
        if not self._generations:
            raise ValueError("There is no result before the first generation. Run generations().")
        with atomic_step():
            scaling = self._training.scaling
            findings = tuple(finding_of(search, self.config, scaling) for search in self._searches)
        return Result(findings, self.config, self.record)

    def __repr__(self) -> str:
        return f"DLGA({self.dataset.name!r}: {self.record})"

    def _steps(self, last: int) -> Iterator[Snapshot]:
        while not self._searches or self.generation < last:
            with atomic_step():
                if not self._training.done:
                    snapshot = self._train()
                elif not self._searches:
                    snapshot = self._sample()
                else:
                    snapshot = self._evolve(last)
            yield snapshot

    def _train(self) -> Snapshot:
        training = self._training
        training.step()
        if training.between_rounds and not training.done and self.config.polish:
            self._provisional = self._quick_look()
        return Snapshot("training", training.update, training.planned_updates, self._provisional)

    def _quick_look(self) -> tuple[Equation, ...]:
        """Equations from a coarse lattice and polishing alone, which leave the run untouched."""
        shape = coarse_shape(len(self.dataset.axes))
        sampling = Sampling(self._training.surrogate(), self._library.sampled, shape)
        while not sampling.done:
            sampling.step()
        regression = self._regression(sampling)
        fronts = [Front(regression, lefts) for lefts in self._library.targets]
        for front in fronts * _QUICK_LOOK_POLISHES:
            front.polish(2)
        fits = filter(None, (front.recommended() for front in fronts))
        return tuple(equation_of(fit, regression, self._training.scaling) for fit in fits)

    def _sample(self) -> Snapshot:
        if self._sampling is None:
            surrogate, tokens = self._training.surrogate(), self._library.sampled
            self._sampling = Sampling(surrogate, tokens, resolving_shape(surrogate, tokens))
        else:
            self._sampling.step()
        sampling = self._sampling
        if sampling.done:
            regression, rng = self._regression(sampling), Random(self.config.seed)
            self._searches = [
                EquationSearch(regression, lefts, rng) for lefts in self._library.targets
            ]
        return Snapshot("sampling", sampling.filled, len(sampling.points), self._provisional)

    def _evolve(self, last: int) -> Generation:
        for search in self._searches:
            search.evolve(self.config)
        scaling, index = self._training.scaling, self.generation + 1
        self._generations.append(generation_of(self._searches, self.config, scaling, index, last))
        return self._generations[-1]

    def _regression(self, sampling: Sampling) -> Regression:
        form = (Windows if self.config.weak_form else Points)(sampling.shape, self._coverage)
        return Regression(self._library, Columns(sampling.values, form), self.config.solver)

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self._training.scaling.coords(self.dataset.points()[0]))
