"""The search for one equation: a population, and the front of the best that it has found."""

from operator import attrgetter
from random import Random
from typing import Any

import numpy as np

from kd_engine.config import DLGAConfig
from kd_engine.genetic.operators import Operators
from kd_engine.genetic.population import breed
from kd_engine.selection.front import Front
from kd_engine.terms.library import genome_of, length
from kd_engine.terms.regression import Fit

_POLISHED_EACH_GENERATION = 3
_CONSTANT_GENERATIONS = 5  # Before the mode "auto" considers varying coefficients.


class EquationSearch:
    def __init__(self, front: Front, rng: Random) -> None:
        self.front, self.rng = front, rng
        self.population: list[Fit] = []

    def evolve(self, config: DLGAConfig, generations_run: int) -> None:
        """Advance one generation."""
        front = self.front
        due = (
            config.mode == "auto" and not front.varying and generations_run >= _CONSTANT_GENERATIONS
        )
        if due and _found(front.recommended()).nmse > config.auto_upgrade_threshold:
            front.varying, front.polished = True, set()
        elite = front.fittest(config.epsilon)
        rng = np.random.default_rng(self.rng.getrandbits(64))
        operators = Operators(front.regression.library, config, rng, front.varying)
        genomes = breed(self.population, elite.genome if elite else None, operators)
        self.population, *others = (front.offer(left, genomes) for left in front.lefts)
        for fits in others:
            pairs = zip(self.population, fits, strict=True)
            self.population = [min(pair, key=attrgetter("nmse")) for pair in pairs]
        if config.polish:
            front.polish(_POLISHED_EACH_GENERATION)

    def state(self) -> dict[str, Any]:
        """Each left-hand side is written as its order in time."""
        front = self.front
        return {
            "varying": front.varying,
            "population": [(f.left.order, f.genome, f.nmse) for f in self.population],
            "best": [(f.left.order, f.genome, f.nmse) for f in front.ranked()],
            "polished": sorted((left.order, genome) for left, genome in front.polished),
        }

    def restore(self, state: dict[str, Any]) -> None:
        front = self.front
        lefts, library = {left.order: left for left in front.lefts}, front.regression.library

        def fit(order: int, terms: list[list[int]], nmse: float = 0) -> Fit:
            genome = genome_of(library.term(library.product(tuple(term))) for term in terms)
            return Fit(lefts[order], genome, float(nmse), length(genome))

        self.population = [fit(*entry) for entry in state["population"]]
        for entry in state["best"]:
            front.keep(fit(*entry))
        front.polished = {fit(*entry)[:2] for entry in state["polished"]}
        front.varying = bool(state["varying"])

    def fittest(self, config: DLGAConfig) -> Fit:
        return _found(self.front.fittest(config.epsilon))

    def answer(self, config: DLGAConfig) -> Fit:
        return (
            self.fittest(config) if config.pick == "fittest" else _found(self.front.recommended())
        )


def _found(fit: Fit | None) -> Fit:
    if fit is None:
        raise ValueError(
            "No candidate equation could be fitted: on the surrogate, the left-hand side or every "
            "term is zero. Check that the field changes in time, and that some term is not banned."
        )
    return fit
